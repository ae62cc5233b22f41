#pragma once

#include <list>
#include <map>
#include <vector>

#include "ops/onnx/indices.hpp"
#include "ops/onnx/operator.hpp"

namespace tessera::onnx::detail {

/// A plan of `Network::run`, and the inputs that it serves.
struct KeptPlan {
  /// The shape and dtype of each input, with the bytes of those that decide shapes.
  std::vector<Array> key;
  Plan plan;
  /// One for each output: the result where the host knows it, and no tensor where the plan gives it.
  std::vector<Tensor> known_outputs;
  std::vector<IndexInput> index_inputs;
};

struct NetworkState {
  Engine engine;
  Model model;
  NetworkOptions options;
  /// By value: the weights and, once the model was applied, all that follows from them alone.
  std::vector<Binding> constants;
  std::map<std::pair<ValueId, Integers>, Tensor> reshaped_constants;
  std::list<KeptPlan> plans;  ///< The one used last comes first.

  [[nodiscard]] const Graph& graph() const { return Access::graph(model); }
};

/// Fills in `constants`, before the first application.
void bind_weights(NetworkState& network);
/// Throws unless they are what the model takes.
void check_inputs(const NetworkState& network, const std::vector<Tensor>& inputs);
/// Whether an input is read on the host, because shapes follow from its values.
bool is_setting(const Port& port, const Tensor& input);

/// Applies the model, and returns the binding of every value but the constants that only served to make
/// others.
std::vector<Binding> evaluate(NetworkState& network, const std::vector<Tensor>& inputs);
/// Whether a node's results are bound already, and the same in every application.
bool is_constant(const Node& node, const std::vector<Binding>& bindings);
/// The bindings of a node's inputs, among those of all values.
std::vector<Binding> inputs_of(const Node& node, const std::vector<Binding>& bindings);

}  // namespace tessera::onnx::detail
