#include "ops/model/tflite/layer.hpp"

#include <cmath>

#include "ops/model/tflite/options.hpp"

namespace tessera::models::detail::tflite {
namespace {

/// About what the nodes take that an operator needs for each of its tensors, in units of the file's own
/// bytes.
constexpr std::uint64_t bytes_per_tensor = 128;

const Translation* find_translation(std::string_view type, bool is_custom) {
  for (const auto family : translations(is_custom)) {
    if (const auto found = std::ranges::find(family, type, &Translation::type); found != family.end())
      return &*found;
  }
  return nullptr;
}

}  // namespace

std::vector<std::span<const Translation>> translations(bool is_custom) {
  if (is_custom) return {mediapipe_translations(), detection_translations()};
  return {plain_translations(),     tensor_translations(),  window_translations(),
          recurrent_translations(), control_translations(), suppression_translations()};
}

Layer::Layer(Scope& scope, const schema::Operator& op) : scope_(scope), op_(op) {
  File& file = scope.reading().file;
  file.spend(bytes_per_tensor * (std::uint64_t{size_of(op.inputs())} + size_of(op.outputs()) + 1));
  inputs_ = file.numbers(op.inputs());
  outputs_ = file.numbers(op.outputs());

  const schema::OperatorCode& code = entry(file.model().codes(), op.code_index(), "operator code");
  const auto builtin = std::max(code.code(), static_cast<schema::Builtin>(code.short_code()));
  is_custom_ = builtin == schema::Builtin::CUSTOM;
  constexpr std::size_t max_type_length = 100;
  node_.type = is_custom_ ? file.text(code.custom_name()).substr(0, max_type_length)
                          : schema::EnumNameBuiltin(builtin);
  if (node_.type.empty()) node_.type = fmt::format("builtin operator {}", static_cast<int>(builtin));
  node_.attributes["version"] = code.version();
  if (!outputs_.empty()) node_.name = scope.name(outputs_.front());
}

void Layer::translate() {
  // What has no output acts on resources, whose readers are all refused.
  if (outputs_.empty()) return;
  resume();
  if (!is_custom_ && node_.is_one_of({"DENSIFY", "DEQUANTIZE"})) {
    if (const schema::Tensor* source = scope_.constant(input_index(0)))
      return scope_.set_constant(outputs_[0], *source);
  }
  Outputs values = results();
  if (values.size() < outputs_.size()) fail(ErrorCode::BadFormat, "{} has too many outputs", node_.label());
  if (!values.are_stored) values.front() = activated(values.front());
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (values.are_stored) {
      scope_.set_stored(outputs_[i], values[i]);
    } else {
      set_result(outputs_[i], values[i]);
    }
  }
  if (!is_custom_ && node_.type == "PAD") note_margins();
}

/// A convolution can add the zeros as it reads, which saves a pass.
void Layer::note_margins() {
  const Integers amounts = known_integers(1).value_or(Integers());
  if (amounts.size() != 8 || std::ranges::min(amounts) < 0 || has(2)) return;
  const bool is_spatial = amounts[0] + amounts[1] + amounts[6] + amounts[7] == 0;
  if (is_spatial && scope_.scaling(input_index(0)) == scope_.scaling(outputs_[0])) {
    Margins margins{real(0), {amounts.begin() + 2, amounts.begin() + 6}};
    scope_.margins(outputs_[0]) = std::move(margins);
  }
}

Outputs Layer::results() {
  const Translation* translation = find_translation(node_.type, is_custom_);
  // Its name alone could be taken for one of ONNX's.
  if (translation == nullptr) return unsupported(is_custom_ ? "custom operator " + node_.type : node_.type);
  File& file = scope_.reading().file;
  node_.attributes.merge(is_custom_ ? custom_options(file, op_, node_.type) : builtin_options(file, op_));
  if (translation->translate != nullptr) return translation->translate(*this);
  if (!translation->onnx_type.empty()) return as(std::string(translation->onnx_type));
  return apply(translation->own, inputs_for(translation->own), outputs_.size());
}

ValueId Layer::activated(ValueId x) {
  switch (const std::int64_t activation = integer("activation")) {
    case 0:
      return x;
    case 1:
      return add("Relu", {x});
    case 2:
      return add("Clip", {x}, {{"min", -1.0F}, {"max", 1.0F}});
    case 3:
      return add("Clip", {x}, {{"min", 0.0F}, {"max", 6.0F}});
    case 4:
      return add("Tanh", {x});
    default:
      return refuse(fmt::format("with the fused activation {}", activation)).front();
  }
}

/// The tensor from which it only picks elements, if it is such an operator.
std::optional<std::int64_t> Layer::picked_input() const {
  if (is_custom_ || integer("activation") != 0) return std::nullopt;
  if (node_.type == "SPLIT") return input_index(1);
  const bool picks = node_.is_one_of({"BATCH_TO_SPACE_ND",
                                      "BROADCAST_TO",
                                      "DEPTH_TO_SPACE",
                                      "EXPAND_DIMS",
                                      "GATHER",
                                      "GATHER_ND",
                                      "MAX_POOL_2D",
                                      "MIRROR_PAD",
                                      "PAD",
                                      "REDUCE_MAX",
                                      "REDUCE_MIN",
                                      "RESHAPE",
                                      "RESIZE_NEAREST_NEIGHBOR",
                                      "REVERSE_V2",
                                      "SLICE",
                                      "SPACE_TO_BATCH_ND",
                                      "SPACE_TO_DEPTH",
                                      "SPLIT_V",
                                      "SQUEEZE",
                                      "STRIDED_SLICE",
                                      "TILE",
                                      "TRANSPOSE",
                                      "UNPACK"});
  return picks ? std::optional(input_index(0)) : std::nullopt;
}

void Layer::set_result(std::int64_t output, ValueId value) {
  const std::optional<Scaling> steps = scope_.scaling(output);
  const auto has_its_type = [&](std::int64_t index) {
    return scope_.tensor(index).type() == scope_.tensor(output).type();
  };
  const auto is_alike = [&](std::int64_t index) {
    return has_its_type(index) && scope_.scaling(index) == steps;
  };
  const std::optional<std::int64_t> source = picked_input();
  if (source && has_its_type(*source) && !is_alike(*source)) {
    // The interpreter copies the integers, whatever scale the output declares.
    const bool has_one_scale = scope_.reading().weights.port_quantization(scope_.tensor(*source)).has_value();
    if (has_one_scale || !scope_.scaling(*source))
      return scope_.set_stored(output, scope_.converted(*source, value));
  }
  const bool joins = node_.is_one_of({"CONCATENATION", "PACK"}) && integer("activation") == 0;
  scope_.set_real(output, value,
                  source ? is_alike(*source) : joins && std::ranges::all_of(inputs_, is_alike));
}

Attributes Layer::integers(std::initializer_list<const char*> options) const {
  Attributes attributes;
  for (const char* option : options) attributes[option] = integer(option);
  return attributes;
}

std::int64_t Layer::input_index(std::size_t i) const {
  if (!has(i)) fail(ErrorCode::BadFormat, "{} lacks input {}", node_.label(), i);
  return inputs_[i];
}

ValueId Layer::weights(std::size_t i, const Integers& order) {
  if (!has(i)) return no_value;
  // The first converters to quantise only the weights called their signed bytes uint8.
  const std::optional<PortQuantization> steps = scope_.reading().weights.port_quantization(input(i));
  const bool is_signed = type_of(input(i)) == ElementType::UInt8 &&
                         type_of(output()) == ElementType::Float32 && steps && steps->zero_point == 0;
  return scope_.real(inputs_[i], order, is_signed);
}

ValueId Layer::bias(std::size_t i, std::size_t x, std::size_t w) {
  if (!has(i) || !is_integer(dtype_for(type_of(input(i))).value_or(DType::Float32))) return real(i);
  // It is added to the integer sums, whatever scale it declares.
  const std::optional<Scaling> of_x = scope_.scaling(input_index(x));
  const std::optional<Scaling> of_w = scope_.scaling(input_index(w));
  if (!of_x || !of_w || of_w->block > 0) return real(i);
  return scope_.builder().dequantized(stored(i), add("Mul", {of_x->scale, of_w->scale}), no_value, -1);
}

std::optional<std::vector<double>> Layer::known(std::size_t i) {
  const schema::Tensor* source = scope_.constant(input_index(i));
  return source != nullptr ? scope_.reading().weights.setting(*source) : std::nullopt;
}

std::optional<Integers> Layer::known_integers(std::size_t i) {
  const auto numbers = known(i);
  const auto fits = [](double number) {
    return std::abs(number) <= max_elements && number == std::trunc(number);
  };
  if (!numbers || !std::ranges::all_of(*numbers, fits)) return std::nullopt;
  return Integers(numbers->begin(), numbers->end());
}

ValueId Layer::add(std::string type, ValueIds inputs, Attributes attributes) {
  return scope_.builder().add(std::move(type), std::move(inputs), std::move(attributes));
}

ValueIds Layer::add(Node node, std::size_t count) {
  while (node.outputs.size() < count) node.outputs.push_back(scope_.builder().new_value());
  return scope_.builder().add(std::move(node)).outputs;
}

ValueIds Layer::inputs_for(const Operator& op) {
  ValueIds values;
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    values.push_back(op.use(i) == Use::Setting ? stored(i) : real(i));
  return values;
}

ValueId Layer::as(std::string type, Attributes attributes) {
  ValueIds inputs = inputs_for(*find_operator(type));
  return add(std::move(type), std::move(inputs), std::move(attributes));
}

ValueIds Layer::apply(const Operator& op, ValueIds inputs, std::size_t count) {
  return add({.type = node_.type, .inputs = std::move(inputs), .attributes = node_.attributes, .op = &op},
             count);
}

Outputs Layer::unsupported(std::string what) {
  Node node{.type = std::move(what)};
  Integers variables;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    node.inputs.push_back(stored(i));
    if (has(i) && input(i).is_variable()) variables.push_back(inputs_[i]);
  }
  Outputs values = add(std::move(node), outputs_.size());
  // It may change them, so whatever reads them depends on it.
  for (const std::int64_t index : variables) scope_.set_stored(index, values.front());
  values.are_stored = true;
  return values;
}

}  // namespace tessera::models::detail::tflite
