#pragma once

// Loops and branches inside one plan. A body is called once, at once, on tensors that only stand for values,
// so neither a plan nor its programs grow with the turns. What a body computes without those tensors is
// computed once, before the loop. These always run on the GPU, and take no complex64.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <cstdint>
#include <functional>
#include <vector>

#include <tessera/engine.hpp>

namespace tessera {

struct LoopValues {
  /// Go from turn to turn, and keep their shapes and dtypes.
  std::vector<Tensor> carried;
  /// One turn's, from a body. From a loop, those of all turns along a new first axis.
  std::vector<Tensor> stacked;
};

/// `turn` is an int32 of rank 0, from 0 on.
using LoopBody = std::function<LoopValues(const Tensor& turn, const std::vector<Tensor>& carried)>;

/// Takes `turns` turns, and never waits for the GPU.
TESSERA_API LoopValues iterate(const Engine& engine, std::int64_t turns, const std::vector<Tensor>& initial,
                               const LoopBody& body);

/// Goes on while the first carried value, a bool of rank 0, is true. Running it waits for that value before
/// each turn, and throws `LimitExceeded` if it is still true after `max_turns`. A stack has room for that
/// many, and holds zeros after the last.
TESSERA_API LoopValues iterate_while(std::int64_t max_turns, const std::vector<Tensor>& initial,
                                     const LoopBody& body);

using BranchBody = std::function<std::vector<Tensor>(const std::vector<Tensor>& operands)>;

/// Runs one of two bodies, which give the same shapes and dtypes. Running it waits for `condition`, a tensor
/// of one element. Where both are cheap, `where` is faster, and does not wait.
TESSERA_API std::vector<Tensor> branch(const Tensor& condition, const std::vector<Tensor>& operands,
                                       const BranchBody& if_true, const BranchBody& if_false);

}  // namespace tessera
