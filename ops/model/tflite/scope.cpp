#include "ops/model/tflite/scope.hpp"

#include "ops/model/tflite/layer.hpp"

namespace tessera::models::detail::tflite {
namespace {

/// Converters join the names of all that they have fused.
constexpr std::size_t max_name_length = 160;

std::int64_t type_number(const schema::Tensor& tensor) { return static_cast<std::int64_t>(type_of(tensor)); }

}  // namespace

Scope::Scope(Reading& reading, NodeBuilder& builder, std::int64_t subgraph, int depth)
    : reading_(reading),
      builder_(builder),
      subgraph_(entry(reading.file.model().subgraphs(), subgraph, "subgraph")),
      depth_(depth) {
  check_nesting(depth);
}

ValueIds Scope::run(const ValueIds& inputs) {
  const Integers indices = reading_.file.numbers(subgraph_.inputs());
  if (indices.size() != inputs.size())
    fail(ErrorCode::BadFormat, "a subgraph takes {} inputs, but gets {}", indices.size(), inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) set_stored(indices[i], inputs[i]);
  for (std::uint32_t i = 0; i < size_of(subgraph_.operators()); ++i) {
    Layer(*this, *subgraph_.operators()->Get(i)).translate();
    check_node_count(reading_.graph.values.size());
  }
  ValueIds outputs;
  for (const std::int64_t index : reading_.file.numbers(subgraph_.outputs()))
    outputs.push_back(stored(index));
  return outputs;
}

const schema::Tensor& Scope::tensor(std::int64_t index) const {
  return entry(subgraph_.tensors(), index, "tensor");
}

std::string Scope::name(std::int64_t index) {
  const std::string own = reading_.file.text(tensor(index).name());
  if (own.empty()) return fmt::format("tensor {}", index);
  return own.size() <= max_name_length
             ? own
             : fmt::format("{}... (tensor {})", own.substr(0, max_name_length), index);
}

Scope::Slot& Scope::slot(std::int64_t index) {
  const schema::Tensor& declared = tensor(index);
  const auto [found, is_new] = slots_.try_emplace(index);
  if (!is_new) return found->second;
  constexpr std::uint64_t bytes_of_slot = 256;
  reading_.file.spend(bytes_of_slot);
  if (reading_.weights.is_constant(declared)) {
    set_constant(index, declared);
  } else if (declared.is_variable()) {
    const Integers sizes = reading_.file.numbers(declared.shape());
    set_real(index,
             builder_.add("ConstantOfShape", {builder_.constant(constant_of({std::ssize(sizes)}, sizes))}),
             true);
  } else {
    // Nothing defines it, which is an error only if an output depends on it.
    set_stored(index, builder_.constant({.name = name(index)}));
  }
  return found->second;
}

const schema::Tensor* Scope::constant(std::int64_t index) { return slot(index).constant; }

std::optional<Scaling> Scope::scaling(std::int64_t index) {
  return reading_.weights.scaling(subgraph_, tensor(index));
}

ValueId Scope::dequantized(ValueId value, const std::optional<Scaling>& scaling) {
  if (!scaling) return value;
  if (scaling->block == 0)
    return builder_.dequantized(value, scaling->scale, scaling->zero_point, scaling->axis);
  return builder_.add("DequantizeLinear", {value, scaling->scale, scaling->zero_point},
                      {{"axis", scaling->axis}, {"block_size", scaling->block}});
}

ValueId Scope::stored(std::int64_t index) {
  const Slot& own = slot(index);
  if (own.constant == nullptr) return own.stored;
  return own.constant->type() == tensor(index).type() ? reading_.weights.constant(*own.constant)
                                                      : real(index);
}

ValueId Scope::real(std::int64_t index, const Integers& order, bool is_signed) {
  Slot& own = slot(index);
  if (own.constant == nullptr) {
    if (own.real == no_value) own.real = dequantized(own.stored, scaling(index));
    return order.empty() ? own.real : builder_.add("Transpose", {own.real}, {{"perm", order}});
  }
  std::optional<Scaling> steps = reading_.weights.scaling(subgraph_, *own.constant);
  if (steps && !order.empty()) steps->axis = std::ranges::find(order, steps->axis) - order.begin();
  // Blocks lie along the last axis as it is stored.
  if (steps && steps->block > 0 && !order.empty())
    return builder_.add("Transpose", {real(index)}, {{"perm", order}});
  return dequantized(reading_.weights.constant(*own.constant, order, is_signed), steps);
}

void Scope::set_stored(std::int64_t index, ValueId value) {
  static_cast<void>(tensor(index));
  slots_[index] = {.stored = value};
}

ValueId Scope::converted(std::int64_t index, ValueId value) {
  const schema::Tensor& declared = tensor(index);
  if (const std::optional<Scaling> steps = scaling(index)) {
    return builder_.add(
        "QuantizeLinear", {value, steps->scale, steps->zero_point},
        {{"axis", steps->axis}, {"block_size", steps->block}, {"output_dtype", type_number(declared)}});
  }
  // ONNX's operators give int64 where TFLite's may give int32. A complex tensor can pass between operators.
  const bool stays = type_of(declared) == ElementType::Float32 || type_of(declared) == ElementType::Undefined;
  return stays ? value : builder_.add("Cast", {value}, {{"to", type_number(declared)}});
}

void Scope::set_real(std::int64_t index, ValueId value, bool is_exact) {
  slots_[index] = {.stored = converted(index, value), .real = is_exact && scaling(index) ? value : no_value};
}

}  // namespace tessera::models::detail::tflite
