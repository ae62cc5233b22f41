#pragma once

// Pieces of the `place` members of ops.

#include <algorithm>

#include "engine/graph/op.hpp"
#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// Of an input whose elements stay where they are, or are broadcast.
inline Placement in_place(const Signature& op, int input) {
  return unstable::unmoved(op[input].shape(), op.shape());
}

/// The same, but each result depends on all of these axes.
inline Placement across(const Signature& op, int input, const AxisSet& axes) {
  Placement placement = in_place(op, input);
  for (std::size_t axis = 0; axis < placement.axes.size(); ++axis) {
    if (axes[axis]) placement.axes[axis].obstacle = Placement::reads_all;
  }
  return placement;
}

/// An axis that grows from `size` to `result`, or shrinks, with each result covering its share of the input.
inline Placement::Axis rescaled(int from, std::int64_t size, std::int64_t result) {
  Placement::Axis axis{
      .from = from,
      .scale = static_cast<double>(size) / static_cast<double>(std::max<std::int64_t>(result, 1)),
      .resampled = size != result};
  if (size == 0 || result == 0 || (size % result != 0 && result % size != 0)) {
    axis.obstacle = "changes the size by a ratio that is not whole";
  } else if (size < result) {
    axis.before = axis.after = 1 - axis.scale;
  } else {
    axis.alignment = size / result;
  }
  return axis;
}

inline constexpr std::string_view crops = "wraps or crops the image";

/// An axis of which the result takes every `step`th element from `first` on.
inline Placement::Axis stepped(int from, std::int64_t first, std::int64_t step) {
  // The centre of the result's first element is that of the input's element `first`.
  return {.from = from,
          .scale = static_cast<double>(step),
          .offset = static_cast<double>(first) + static_cast<double>(1 - step) / 2,
          .obstacle = crops};
}

}  // namespace tessera::ops
