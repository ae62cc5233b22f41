#include "tools/pipeline/placement.hpp"

#include <algorithm>

namespace tessera::pipeline {

std::optional<int> row_axis_of(const Shape& shape) {
  const int rank = shape.rank();
  if (rank == 2) return 0;
  if (rank != 3 && (rank != 4 || shape[0] != 1)) return {};
  // Where both ends could be channels, they are last at rank 3 and first at rank 4, as in `to_image`.
  const bool channels_last = is_channel_count(shape[-1]);
  if (is_channel_count(shape[-3]) && (rank == 4 || !channels_last)) return rank - 2;
  return channels_last ? std::optional(rank - 3) : std::nullopt;
}

Placement Placement::then(const Placement& next) const {
  Placement both = next;
  for (Axis& axis : both.axes) {
    if (axis.from == nowhere) continue;
    const Axis& earlier = axes.at(axis.from);
    axis = {.from = earlier.from,
            .scale = earlier.scale * axis.scale,
            .offset = earlier.offset + earlier.scale * axis.offset,
            .exact = earlier.exact && axis.exact,
            .resampled = earlier.resampled || axis.resampled,
            .rounding = earlier.rounding * axis.rounding};
  }
  return both;
}

std::optional<int> Placement::axis_from(int input_axis) const {
  const auto found = std::ranges::find(axes, input_axis, &Axis::from);
  return found == axes.end() ? std::nullopt : std::optional(static_cast<int>(found - axes.begin()));
}

Placement Placement::of_sides(const Shape& result) const {
  const std::optional<int> rows = row_axis_of(result);
  return rows ? Placement{{axes.at(*rows), axes.at(*rows + 1)}} : Placement{{{}, {}}};
}

bool Placement::keeps_sides() const {
  return axes.size() >= 2 && std::min(axes[0].from, axes[1].from) == 0 &&
         std::max(axes[0].from, axes[1].from) == 1;
}

Placement::Point Placement::origin_of(const Point& point) const {
  Point origin{};
  for (std::size_t i = 0; i < 2; ++i) origin[axes[i].from] = axes[i].offset + axes[i].scale * point[i];
  return origin;
}

Placement unmoved(const Shape& input, const Shape& result) {
  if (result.rank() < input.rank()) return guessed(input, result);
  Placement placement{std::vector<Placement::Axis>(result.rank() - input.rank())};
  for (int axis = 0; axis < input.rank(); ++axis)
    placement.axes.push_back({.from = axis, .exact = input[axis] == result[axis - input.rank()]});
  return placement;
}

Placement stretched(const Shape& input, const Shape& result) {
  Placement placement;
  for (int axis = 0; axis < result.rank(); ++axis) {
    const auto elements = static_cast<double>(std::max<std::int64_t>(result[axis], 1));
    placement.axes.push_back({.from = axis,
                              .scale = static_cast<double>(input[axis]) / elements,
                              .resampled = input[axis] != result[axis]});
  }
  return placement;
}

Placement guessed(const Shape& input, const Shape& result) {
  if (input.rank() == result.rank()) return inexact(unmoved(input, result));
  // Axes that were added or dropped show by their sizes.
  Placement placement{std::vector<Placement::Axis>(result.rank())};
  for (int from = 0, to = 0; from < input.rank() && to < result.rank();) {
    if (input[from] == result[to]) {
      placement.axes[to++].from = from++;
    } else {
      ++(input.rank() < result.rank() ? to : from);
    }
  }
  return inexact(placement);
}

Placement inexact(Placement placement) {
  for (Placement::Axis& axis : placement.axes) axis.exact = false;
  return placement;
}

}  // namespace tessera::pipeline
