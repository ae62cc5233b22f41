#pragma once

/// @file
/// Gathers and scatters: ops whose positions come from integer tensors.
///
/// A negative index counts from the end. An index out of range gathers zero, and scatters nothing.
///
/// @see operand.hpp for the rules that all ops share.

#include <tessera/ops/operand.hpp>

namespace tessera {

/// NumPy's `take`: the axes of `indices` replace `axis`.
TESSERA_API Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0);
/// Picks one element for each index. For axis 1, `out[i][j] = x[i][indices[i][j]]`.
///
/// The result has the shape of `indices`. That has the rank of `x`, and is no larger than `x` along the other
/// axes.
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
/// Returns a copy of `x` with `updates` written at the places that `gather_elements` would read. The updates
/// are cast to the dtype of `x`.
TESSERA_API Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates,
                                    int axis = 0, ScatterMode mode = ScatterMode::Replace);
/// As `scatter_elements`, at the places that `gather_nd` would read.
TESSERA_API Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Tensor& updates,
                              ScatterMode mode = ScatterMode::Replace);

struct SequenceOptions {
  int axis = 1;  ///< Along which each sequence runs.
  int batch_axis = 0;
};
/// Reverses the first `lengths[i]` elements of sequence `i`, and leaves the rest. Unlike an index, a length
/// that is out of range is clamped.
TESSERA_API Tensor reverse_sequence(const Tensor& x, const Tensor& lengths,
                                    const SequenceOptions& options = {});

}  // namespace tessera
