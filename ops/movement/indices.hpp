#pragma once

// What gathers and scatters share.

#include <limits>

#include "ops/support/arguments.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera::ops {

/// Turns users' indices into positions, and notes whether all were in range.
class IndexChecker {
 public:
  /// The position is within the axis, whatever the index.
  glsl::Coord position(const glsl::Value& index, std::int64_t size) {
    using Limits = std::numeric_limits<std::int32_t>;
    const glsl::Coord given = to_coord(math::saturated(index), {Limits::min(), Limits::max()});
    const glsl::Coord counted = choose(given < 0, given + size, given);
    in_range_ = in_range_ && inside(counted, size);
    return clamp(counted, 0, size - 1);
  }
  [[nodiscard]] const glsl::Value& in_range() const { return in_range_; }

 private:
  glsl::Value in_range_ = true;
};

void check_indices(std::string_view op, const Tensor& x, const Tensor& indices);
/// Returns the axis, counted from the start.
int check_element_indices(std::string_view op, const Tensor& x, const Tensor& indices, int axis);
/// The shape of all the slices of `x` that the rows of `indices` pick.
Shape picked_shape(std::string_view op, const Tensor& x, const Tensor& indices, int batch_axes);

}  // namespace tessera::ops
