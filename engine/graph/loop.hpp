#pragma once

// A loop in the graph. Its body is ordinary ops on tensors that stand for the turn's number and for the
// variables. Whatever depends on one of those is computed in each turn, and all else once, before the loop.

#include <string>

#include "engine/graph/op.hpp"

namespace tessera::graph {

/// Stands for a variable of a loop, or with rank 0 and int32 for the number of its turn.
Tensor loop_placeholder(const Engine& engine, const TensorType& type);

/// When a loop ends.
struct LoopBounds {
  std::int64_t turns = 1;  ///< The most; 1 at least.
  /// Variable 0 is a bool of rank 0. The runner waits for it before each turn, and stops once it is false.
  bool is_conditional = false;
  /// If set, it is an error with this message for the condition to outlast the turns.
  std::string overrun;
};

/// Its inputs are the variables' initial values, then their next values, and then what is stacked. Its
/// results are the variables' last values, and then the stacks, with the turns along a new first axis. None
/// of these is empty or complex, and what is stacked has an axis.
struct Loop {
  static constexpr std::string_view name = "iterate";
  LoopBounds bounds;
  Tensor turn;
  Tensors variables;

  [[nodiscard]] Types infer(const Tensors& inputs) const;
  /// Throws `Unsupported`: the planner lowers a loop itself, and the host runs none.
  [[noreturn]] static Lowered lower(const Lowering& lowering);
};

Tensors add_loop(Loop loop, Tensors initial, Tensors next, const Tensors& stacked);

}  // namespace tessera::graph
