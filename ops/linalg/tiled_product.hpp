#pragma once

// The kernel that matmul and convolution share on a GPU. A work group makes one tile of the result: it stages
// both operands in shared memory a step of the depth at a time, and each invocation sums a block in
// registers.

#include "ops/linalg/shared_matrix.hpp"

namespace tessera::ops {

/// An op's result as a stack of matrices. The axes that are neither a batch's nor the columns' make the rows.
struct TiledProduct {
  int batch_axes = 0;  ///< So many come first. No texel of the output may span them.
  int column_axis = 0;
  std::int64_t depth = 0;

  /// One operand. Its factors are read for an element of the result, whose row or column is of no account.
  struct Side {
    /// `tap` is 0, except under Winograd. There it counts the four inputs of two results, or the three
    /// weights.
    std::function<Factor(const glsl::Index& at, const glsl::Coord& k, int tap)> read;
    /// These two are as in `Fetching`. On the right, the rows are those of the depth.
    bool goes_down = false;
    std::int64_t rows_together = 1;
  };
  Side left;
  Side right;
  /// Two neighbours along this axis are best neighbouring rows: they may share a texel, or a sector of
  /// memory.
  std::optional<int> paired_axis;
  /// Under Winograd, a row stands for two neighbours along this one.
  int winograd_axis = 0;

  /// Gets the sums of some elements, and makes the results of them.
  std::function<void(const std::vector<glsl::Index>& elements, glsl::Values& sums)> finish;
};

/// For a schedule of `tiled_schedules`.
void multiply_in_tiles(const TiledProduct& product, glsl::Invocation& in, const glsl::Block& block);

}  // namespace tessera::ops
