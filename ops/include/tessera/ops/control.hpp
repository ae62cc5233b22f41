#pragma once

/// @file
/// Loops and branches inside one plan.
///
/// Your body function is called once, during the op's call, with placeholder tensors. So a plan and its
/// programs do not grow with the number of turns. Whatever a body computes without those placeholders is
/// computed once, before the loop.
///
/// These ops always run on the GPU, and do not take complex64.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <functional>
#include <vector>

#include <tessera/engine.hpp>

namespace tessera {

/// What a loop's body returns, and what the whole loop returns.
struct LoopValues {
  /// The values that go from turn to turn. They must keep their shapes and dtypes.
  std::vector<Tensor> carried;
  /// Values to collect. A body gives those of one turn, and the loop stacks them along a new first axis.
  std::vector<Tensor> stacked;
};

/// One turn of a loop. `turn` is an int32 of rank 0 that counts from 0.
using LoopBody = std::function<LoopValues(const Tensor& turn, const std::vector<Tensor>& carried)>;

/// Repeats `body` a fixed number of times. It never waits for the GPU.
TESSERA_API LoopValues iterate(const Engine& engine, std::int64_t turns, const std::vector<Tensor>& initial,
                               const LoopBody& body);

/// Repeats `body` while the first carried value, a bool of rank 0, is true.
///
/// When it runs, it waits for that value before each turn. It throws `LimitExceeded` if the value is still
/// true after `max_turns`. Stacked results have room for `max_turns`, and hold zeros after the last turn.
TESSERA_API LoopValues iterate_while(std::int64_t max_turns, const std::vector<Tensor>& initial,
                                     const LoopBody& body);

using BranchBody = std::function<std::vector<Tensor>(const std::vector<Tensor>& operands)>;

/// Runs one of two bodies, which must give the same shapes and dtypes.
///
/// When it runs, it waits for `condition`, a tensor of one element. If both bodies are cheap, `where` is
/// faster and does not wait.
TESSERA_API std::vector<Tensor> branch(const Tensor& condition, const std::vector<Tensor>& operands,
                                       const BranchBody& if_true, const BranchBody& if_false);

}  // namespace tessera
