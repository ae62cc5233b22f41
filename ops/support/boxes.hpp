#pragma once

#include "glsl/coord.hpp"
#include "ops/support/arguments.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::ops {

/// Some axes of a shape, cut into equal boxes that are numbered in row-major order. Along the other axes a
/// box has one element, at 0.
class Boxes {
 public:
  Boxes(const Shape& shape, AxisSet axes, const Shape& extent) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      extent_.push_back(axes[axis] ? extent[axis] : 1);
      grid_.push_back(axes[axis] ? ceil_div(shape[axis], extent[axis]) : 1);
    }
  }

  [[nodiscard]] const Shape& extent() const { return extent_; }
  [[nodiscard]] std::int64_t count() const { return grid_.elements(); }
  [[nodiscard]] glsl::Index first_of(const glsl::Coord& box) const {
    glsl::Index at = glsl::unflatten(box, grid_);
    for (int axis = 0; axis < extent_.rank(); ++axis) at[axis] = at[axis] * extent_[axis];
    return at;
  }

 private:
  Shape extent_;
  Shape grid_;
};

inline glsl::Index moved(glsl::Index at, const glsl::Index& by) {
  for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = at[axis] + by[axis];
  return at;
}

}  // namespace tessera::ops
