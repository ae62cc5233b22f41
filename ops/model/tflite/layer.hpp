#pragma once

// One operator of a file, on its way to nodes. It computes on real numbers: quantised inputs are dequantised,
// and its results get their fused activation and are then rounded to their types.

#include "ops/model/tflite/scope.hpp"

namespace tessera::models::detail::tflite {

/// A layer's outputs, in order.
struct Outputs : ValueIds {
  // NOLINTBEGIN(google-explicit-constructor): translations return what `Layer` gives them.
  Outputs(ValueId value) : ValueIds{value} {}
  Outputs(ValueIds values) : ValueIds(std::move(values)) {}
  // NOLINTEND(google-explicit-constructor)

  bool are_stored = false;  ///< They have their tensors' types already.
};

class Layer {
 public:
  Layer(Scope& scope, const schema::Operator& op);

  /// Adds its nodes, and sets its outputs in the scope.
  void translate();

  [[nodiscard]] Scope& scope() const { return scope_; }
  /// With TFLite's name as its type, and the options and its "version" as attributes.
  [[nodiscard]] const Node& node() const { return node_; }
  [[nodiscard]] std::int64_t integer(std::string_view option) const {
    return node_.attribute<std::int64_t>(option);
  }
  /// Those options as attributes, with 0 for any that is absent.
  [[nodiscard]] Attributes integers(std::initializer_list<const char*> options) const;

  [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] bool has(std::size_t i) const { return i < inputs_.size() && inputs_[i] != -1; }
  /// These throw if there is no such tensor.
  [[nodiscard]] std::int64_t input_index(std::size_t i) const;
  [[nodiscard]] const schema::Tensor& input(std::size_t i) const { return scope_.tensor(input_index(i)); }
  [[nodiscard]] const schema::Tensor& output() const { return scope_.tensor(outputs_.front()); }

  /// These give `no_value` for an input that is absent.
  ValueId real(std::size_t i) { return has(i) ? scope_.real(inputs_[i]) : no_value; }
  ValueId stored(std::size_t i) { return has(i) ? scope_.stored(inputs_[i]) : no_value; }
  /// With its axes in `order`, if that is given.
  ValueId weights(std::size_t i, const Integers& order = {});
  /// For the product of the inputs `x` and `w`.
  ValueId bias(std::size_t i, std::size_t x, std::size_t w);
  /// The elements of an input, if it is a small constant.
  std::optional<std::vector<double>> known(std::size_t i);
  /// The same for integers.
  std::optional<Integers> known_integers(std::size_t i);

  /// Adds one of ONNX's operators.
  ValueId add(std::string type, ValueIds inputs, Attributes attributes = {});
  /// Adds any node, and returns `count` outputs.
  ValueIds add(Node node, std::size_t count);
  /// ONNX's operator, on all the inputs.
  ValueId as(std::string type, Attributes attributes = {});
  /// Adds an operator that ONNX lacks, with the options as its attributes.
  ValueIds apply(const Operator& op, ValueIds inputs, std::size_t count = 1);
  ValueId constant(Value value) { return scope_.builder().constant(std::move(value)); }
  ValueId list(const Integers& numbers) { return constant(constant_of({std::ssize(numbers)}, numbers)); }
  ValueId scalar(float number) { return constant(constant_of<float>({}, {number})); }
  /// Adds a node without an operator, for `link` to list as `what`.
  Outputs unsupported(std::string what);
  /// The same for a form of an operator that is otherwise supported.
  Outputs refuse(std::string_view form) { return unsupported(fmt::format("{} {}", node_.type, form)); }
  /// Gives the nodes that follow this layer's label again, after those of a subgraph.
  void resume() { scope_.builder().stand_for(node_.type, node_.name); }

 private:
  ValueIds inputs_for(const Operator& op);
  Outputs results();
  ValueId activated(ValueId x);
  [[nodiscard]] std::optional<std::int64_t> picked_input() const;
  void note_margins();
  void set_result(std::int64_t output, ValueId value);

  Scope& scope_;
  const schema::Operator& op_;
  Integers inputs_;
  Integers outputs_;
  Node node_;
  bool is_custom_ = false;
};

/// How an operator is translated. One of the last three is set.
struct Translation {
  std::string_view type;
  Outputs (*translate)(Layer&) = nullptr;
  std::string_view onnx_type;  ///< Of the operator that takes the same inputs.
  Operator own;                ///< Takes all the inputs, and gives all the outputs.

  constexpr Translation(std::string_view name, Outputs (*function)(Layer&))
      : type(name), translate(function) {}
  constexpr Translation(std::string_view name, std::string_view onnx_name)
      : type(name), onnx_type(onnx_name) {}
  constexpr Translation(std::string_view name, Results (*apply)(const Call&), std::string_view uses = {})
      : type(name), own{name, apply, uses} {}
};

/// Builtin operators.
std::span<const Translation> plain_translations();
std::span<const Translation> tensor_translations();
std::span<const Translation> window_translations();
std::span<const Translation> recurrent_translations();
std::span<const Translation> control_translations();
std::span<const Translation> suppression_translations();
/// Custom ones.
std::span<const Translation> mediapipe_translations();
std::span<const Translation> detection_translations();
/// All the families of either kind.
std::vector<std::span<const Translation>> translations(bool is_custom);

}  // namespace tessera::models::detail::tflite
