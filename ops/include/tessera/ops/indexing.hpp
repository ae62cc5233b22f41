#pragma once

// Ops whose positions are integer tensors. A negative index counts from the end. An index out of range
// gathers zero, and scatters nothing.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <tessera/ops/operand.hpp>

namespace tessera {

/// NumPy's `take`: the axes of `indices` replace `axis`.
TESSERA_API Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0);
/// The result has the shape of `indices`, which has the rank of `x` and is no larger along the other axes:
/// for axis 1, `out[i][j] = x[i][indices[i][j]]`.
TESSERA_API Tensor gather_elements(const Tensor& x, const Tensor& indices, int axis = 0);
/// Each row along the last axis of `indices` picks a slice of `x`. The two share their first `batch_axes`
/// axes.
TESSERA_API Tensor gather_nd(const Tensor& x, const Tensor& indices, int batch_axes = 0);

/// How updates combine with the element that they land on, and with each other.
enum class ScatterMode {
  Replace,  ///< Of several updates to one element, the last in row-major order wins.
  Add,
  Multiply,
  Min,
  Max,
  /// As `Add`, but the last bits of a float sum may differ between devices and runs. Much faster where the
  /// device can blend float32.
  AddInAnyOrder,
};
/// A copy of `x` with `updates`, cast to its dtype, at the places that `gather_elements` would read.
TESSERA_API Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates,
                                    int axis = 0, ScatterMode mode = ScatterMode::Replace);
/// The same at the places that `gather_nd` would read.
TESSERA_API Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Tensor& updates,
                              ScatterMode mode = ScatterMode::Replace);

struct SequenceOptions {
  int axis = 1;  ///< Along which each sequence runs.
  int batch_axis = 0;
};
/// Reverses the first `lengths[i]` elements of sequence `i`, and leaves the rest. A length is no index: it is
/// clamped to the axis.
TESSERA_API Tensor reverse_sequence(const Tensor& x, const Tensor& lengths,
                                    const SequenceOptions& options = {});

}  // namespace tessera
