#include "ops/model/operator.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include <tessera/ops/movement.hpp>

#include "ops/model/evaluation.hpp"

namespace tessera::models::detail {

const Operator* find_operator(std::string_view type) {
  for (const auto family :
       {elementwise_operators(), movement_operators(), reduction_operators(), window_operators(),
        normalization_operators(), resampling_operators(), fused_operators(), control_operators(),
        quantization_operators(), random_operators(), recurrent_operators(), selection_operators(),
        sequence_operators(), attention_operators(), signal_operators()}) {
    for (const Operator& op : family) {
      if (op.type == type) return &op;
    }
  }
  return nullptr;
}

bool is_in(std::span<const Operator> family, const Node& node) {
  return std::ranges::any_of(family, [&](const Operator& op) { return &op == node.op; });
}

int checked_axis(std::int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes checked_axes(const Integers& axes, int rank) {
  Axes checked;
  for (const std::int64_t axis : axes) checked.push_back(checked_axis(axis, rank));
  return checked;
}

AxesOrAll axes_or_all(const Integers& axes, int rank) {
  if (axes.empty()) return all_axes;
  return checked_axes(axes, rank);
}

Axes axis_range(int first, int end) {
  Axes axes(static_cast<std::size_t>(std::max(end - first, 0)));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

std::int64_t elements_between(const Shape& shape, int first, int end) {
  return Shape(std::span(shape.begin() + first, shape.begin() + end)).elements();
}

Shape with_trailing_axes(Shape shape, int rank) {
  while (shape.rank() < rank) shape.push_back(1);
  return shape;
}

ElementType type_attribute(const Node& node) {
  for (const char* name : {"to", "dtype", "output_dtype", "output_datatype"}) {
    const auto found = node.attributes.find(name);
    if (found == node.attributes.end()) continue;
    // Before opset 6, Cast names its type.
    if (const auto* text = std::get_if<std::string>(&found->second)) {
      constexpr std::array names{"UNDEFINED", "FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",
                                 "INT64",     "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64"};
      return static_cast<ElementType>(std::ranges::find(names, *text) - names.begin());
    }
    return static_cast<ElementType>(node.attribute<std::int64_t>(name));
  }
  return ElementType::Undefined;
}

Number number_in(const Array& array) {
  require(array.shape.elements() == 1, "one number is needed, not a tensor of shape {}", array.shape);
  if (is_float(array.dtype)) return array.values<double>()[0];
  if (array.dtype == DType::Boolean) return array.values<std::uint8_t>()[0] != 0;
  return array.values<std::int64_t>()[0];
}

const Engine& Call::engine() const { return evaluation_.network().engine; }

const Binding& Call::binding(std::size_t i) const {
  if (!has(i)) fail(ErrorCode::BadFormat, "input {} is missing, or is not a tensor", i);
  return inputs_[i];
}

std::vector<Tensor> Call::tensors() const {
  std::vector<Tensor> all{(*this)[0]};
  for (std::size_t i = 1; i < inputs_.size(); ++i) all.push_back((*this)[i]);
  return all;
}

Tensor Call::reshaped(std::size_t i, const Shape& shape) const {
  const Binding& input = binding(i);
  if (input.tensor.shape() == shape) return input.tensor;
  if (!input.constant) return reshape(input.tensor, shape);
  NetworkState& network = evaluation_.network();
  Tensor& kept = network.reshaped_constants[{node_.inputs[i], Integers(shape.begin(), shape.end())}];
  if (!kept) {
    kept = input.host ? engine().tensor({shape, input.host->dtype, input.host->bytes})
                      : reshape(input.tensor, shape);
    kept.named(network.graph().values[node_.inputs[i]].name);
  }
  return kept;
}

Array Call::setting(std::size_t i) const {
  if (std::optional<Array> values = evaluation_.values_of(binding(i))) return std::move(*values);
  throw NeedsWait(
      fmt::format("'{}' decides a shape or a setting, but depends on data that only the GPU could compute; "
                  "inside a plan it "
                  "must follow from shapes, constants and inputs that are on the host, through small results",
                  evaluation_.network().graph().values[node_.inputs[i]].name));
}

Number Call::number(std::size_t i) const { return number_in(setting(i)); }

std::int64_t Call::integer(std::size_t i) const {
  const Number value = number(i);
  if (value.dtype() != DType::Float32) return value.integer();
  require(std::abs(value.real()) <= max_elements, "input {} is {}, which is out of range", i, value.real());
  return static_cast<std::int64_t>(value.real());
}

Integers Call::integers(std::string_view attribute, std::size_t i) const {
  return has(i) ? setting(i).values<std::int64_t>() : integers(attribute);
}

std::vector<float> Call::reals(std::string_view attribute, std::size_t i) const {
  return has(i) ? setting(i).values<float>() : node_.attribute<std::vector<float>>(attribute);
}

int Call::axis(int otherwise) const { return checked_axis(integer("axis", otherwise), (*this)[0].rank()); }

}  // namespace tessera::models::detail
