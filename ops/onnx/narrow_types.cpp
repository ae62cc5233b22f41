#include "ops/onnx/narrow_types.hpp"

#include <tessera/ops/elementwise.hpp>

namespace tessera::onnx::detail {
namespace {

/// Of the input or the attribute that gives an output its type.
ElementType narrow_type_for(const Node& node, const std::vector<Binding>& inputs, std::size_t output) {
  for (const char* attribute : {"to", "dtype"}) {
    if (node.attributes.contains(attribute))
      return if_narrow(static_cast<ElementType>(node.attribute<std::int64_t>(attribute)));
  }
  if (node.type == "ConstantOfShape") return if_narrow(node.attribute<Value>("value").type);
  if (node.type == "LayerNormalization" && output > 0) return ElementType::Undefined;
  const std::size_t typed_by = node.is_one_of({"CastLike", "Where", "RMSNormalization"}) ? 1
                               : node.type == "OneHot"                                   ? 2
                               : node.type == "BatchNormalization" && output > 0         ? 3
                                                                                         : 0;
  return typed_by < inputs.size() ? inputs[typed_by].narrow_type : ElementType::Undefined;
}

Tensor wrapped(const Tensor& x, ElementType narrow_type) {
  if (narrow_type == ElementType::UInt16) return bitwise_and(x, 0xFFFF);
  const int spare_bits = narrow_type == ElementType::Int8 ? 24 : 16;
  return right_shift(left_shift(x, spare_bits), spare_bits);
}

}  // namespace

ElementType if_narrow(ElementType type) {
  using enum ElementType;
  return type == Int8 || type == Int16 || type == UInt16 || type == Float16 ? type : Undefined;
}

Tensor widened(const Tensor& x) { return x.dtype() == DType::Float16 ? cast(x, DType::Float32) : x; }

Binding bind_result(const Node& node, const std::vector<Binding>& inputs, std::size_t output,
                    const Tensor& result) {
  const ElementType type = narrow_type_for(node, inputs, output);
  if (type == ElementType::Float16) {
    if (is_float(result.dtype())) return {.tensor = widened(result), .narrow_type = type};
  } else if (type != ElementType::Undefined && result.dtype() == DType::Int32) {
    return {.tensor = wrapped(result, type), .narrow_type = type};
  }
  return {.tensor = result};
}

}  // namespace tessera::onnx::detail
