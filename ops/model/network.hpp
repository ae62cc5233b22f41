#pragma once

#include <list>
#include <map>
#include <vector>

#include <tessera/unstable/numerics.hpp>

#include "ops/model/indices.hpp"
#include "ops/model/operator.hpp"

namespace tessera::models::detail {

/// A plan of `Network::run`, and the inputs that it serves.
struct KeptPlan {
  /// The shape and dtype of each input, with the bytes of those that decide shapes.
  std::vector<Array> key;
  Plan plan;  ///< Null if the host knows all results.
  /// The model's outputs and what the deferred nodes read. The plan's results replace their tensors.
  std::vector<std::pair<ValueId, Binding>> results;
  /// The nodes that wait for what the plan computes, and all that follow from them.
  std::vector<const Node*> deferred;
  std::vector<IndexInput> index_inputs;
};

struct NetworkState {
  Engine engine;
  Model model;
  NetworkOptions options;
  /// By value: the weights and, once the model was applied, all that follows from them alone.
  Bindings constants;
  std::map<std::pair<ValueId, Integers>, Tensor> reshaped_constants;
  std::list<KeptPlan> plans;  ///< The one used last comes first.
  std::int64_t seeds = 0;     ///< How many applications and runs have drawn random numbers.

  [[nodiscard]] const Graph& graph() const { return Access::graph(model); }
  /// The model's tensors are made inside one.
  [[nodiscard]] unstable::NumericsScope numerics() const {
    return {engine, {options.precision, options.arithmetic}};
  }
};

}  // namespace tessera::models::detail
