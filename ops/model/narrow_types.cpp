#include "ops/model/narrow_types.hpp"

#include <tessera/ops/elementwise.hpp>

#include "ops/model/elements.hpp"

namespace tessera::models::detail {
namespace {

constexpr std::int64_t top_bit = INT64_MIN;

/// Of the input or the attribute that gives an output its type.
ElementType narrow_type_for(const Node& node, const Bindings& inputs, std::size_t output) {
  if (const ElementType asked = type_attribute(node); asked != ElementType::Undefined)
    return if_narrow(asked);
  if (node.type == "ConstantOfShape") return if_narrow(node.attribute<Value>("value").type);
  if (node.is_one_of({"Shape", "Size", "ArgMax", "ArgMin", "ConvInteger", "MatMulInteger", "Multinomial"}) ||
      (output > 0 && node.is_one_of({"TopK", "MaxPool"})) ||
      ((output == 1 || output == 2) && node.type.ends_with("LayerNormalization")))
    return ElementType::Undefined;
  const std::size_t typed_by =
      node.is_one_of({"CastLike", "Where", "RMSNormalization", "SimplifiedLayerNormalization"}) ||
              node.type.ends_with("DequantizeLinear")
          ? 1
      : node.is_one_of({"OneHot", "QuantizeLinear", "com.microsoft.QuantizeLinear"}) ? 2
      : node.type == "BatchNormalization" && output > 0                              ? 3
                                                                                     : 0;
  return typed_by < inputs.size() ? inputs[typed_by].narrow_type : ElementType::Undefined;
}

Tensor wrapped(const Tensor& x, ElementType type) {
  using enum ElementType;
  const int bits = stored_bits(type);
  if (type == UInt64) return x;
  if (type == UInt4 || type == UInt16 || type == UInt32) return bitwise_and(x, (std::int64_t{1} << bits) - 1);
  return right_shift(left_shift(x, 32 - bits), 32 - bits);
}

Binding bind_result(const Call& call, std::size_t output, const Tensor& result) {
  const Node& node = call.node();
  const ElementType type = narrow_type_for(node, call.bindings(), output);
  if (type == ElementType::Undefined || !result) return {result};
  if (is_float(*dtype_for(type)))
    return is_float(result.dtype()) ? Binding{.tensor = widened(result), .narrow_type = type}
                                    : Binding{result};
  if (result.dtype() != dtype_for(type)) return {result};
  const bool is_in_range = is_in(quantization_operators(), node) ||
                           (is_in(movement_operators(), node) && !node.type.starts_with("Scatter"));
  return {.tensor = is_in_range ? result : wrapped(result, type), .narrow_type = type};
}

Tensor shifted_in_zeros(const Tensor& x, const Operand& count) {
  return bitwise_and(right_shift(x, count), bitwise_not(left_shift(right_shift(x * 0 + top_bit, count), 1)));
}

Tensor unsigned_quotient(const Tensor& a, const Tensor& b) {
  const auto reaches = [&](const Tensor& x) {
    return greater_equal(bitwise_xor(x, top_bit), bitwise_xor(b, top_bit));
  };
  // Half of `a` is positive, and twice its quotient is at most 1 short.
  const Tensor estimate = where(less(b, 0), 0, truncate_divide(shifted_in_zeros(a, 1), b) * 2);
  return where(equal(b, 0), 0, estimate + reaches(a - estimate * b));
}

/// For the operators that would take the top bit of a uint64 for a sign. Nothing for the others.
std::optional<Results> apply_unsigned(const Call& call) {
  const Node& node = call.node();
  if (node.type == "Div") return unsigned_quotient(call[0], call[1]);
  if (node.type == "Mod") return call[0] - unsigned_quotient(call[0], call[1]) * call[1];
  if (node.type == "Abs") return call[0];
  if (node.type == "Sign") return cast(not_equal(call[0], 0), DType::Int64);
  if (node.type == "BitShift" && node.attribute<std::string>("direction") == "RIGHT")
    return shifted_in_zeros(call[0], call[1]);
  if (node.is_one_of({"Cast", "CastLike"})) {
    Tensor result = node.op->apply(call).front();
    if (!is_float(result.dtype())) return result;
    return where(less(call[0], 0), cast(shifted_in_zeros(call[0], 1), result.dtype()) * 2, result);
  }
  if (!node.is_one_of({"ArgMax", "ArgMin", "Clip", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max",
                       "Min", "ReduceMax", "ReduceMin", "TopK"}))
    return std::nullopt;
  // With the top bit flipped, signed order is unsigned order.
  Bindings flipped = call.bindings();
  for (Binding& input : flipped) {
    if (input.narrow_type == ElementType::UInt64) input = {bitwise_xor(input.tensor, top_bit)};
  }
  Results results = node.op->apply(Call(call.evaluation(), node, flipped));
  if (results[0].dtype() == DType::Int64 && !node.type.starts_with("Arg"))
    results[0] = bitwise_xor(results[0], top_bit);
  return results;
}

}  // namespace

ElementType if_narrow(ElementType type) {
  using enum ElementType;
  const bool is_held_as_it_is =
      type == Float32 || type == Float64 || type == UInt8 || type == Int32 || type == Int64 || type == Bool;
  return is_held_as_it_is || !dtype_for(type) ? Undefined : type;
}

Tensor widened(const Tensor& x) { return x.dtype() == DType::Float16 ? cast(x, DType::Float32) : x; }

Tensor rounded_to(const Tensor& x, ElementType type) {
  if (type == ElementType::Float16) return cast(x, DType::Float16);
  // Veltkamp's splitting keeps the top 8 bits. Large values are scaled so that it cannot overflow.
  const Tensor scale = where(greater(abs(x), 1), 0x1p17F, 1.0F);
  const Tensor spread = x / scale * 65537.0F;
  return where(is_finite(x), (spread - (spread - x / scale)) * scale, x);
}

Bindings apply_in_wide_types(const Call& call) {
  std::optional<Results> results;
  if (call.has(0) && call.binding(0).narrow_type == ElementType::UInt64) results = apply_unsigned(call);
  if (!results) results = call.node().op->apply(call);
  Bindings outputs;
  for (const Tensor& result : *results) outputs.push_back(bind_result(call, outputs.size(), result));
  return outputs;
}

}  // namespace tessera::models::detail
