#pragma once

#include "ops/image/picture.hpp"
#include "ops/reduce/fold.hpp"

namespace tessera::ops {

/// A sliding window reads a level for each factor of four, and a kernel has room for that many.
inline constexpr std::int64_t max_sliding_radius = 1 << 16;

/// For a lowering: the least or the greatest of each window or, for `Fold::Sum`, its mean. With `is_partial`,
/// a float result keeps float32.
Tensor slide(std::string_view op, const Tensor& x, const PixelWindow& window, Fold fold, DType dtype,
             bool is_partial = false);

}  // namespace tessera::ops
