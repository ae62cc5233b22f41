#include "tools/pipeline/placement.hpp"

#include <algorithm>

#include <tessera/ops/resample.hpp>

#include "tools/pipeline/op_arguments.hpp"

namespace tessera::pipeline {
namespace {

constexpr std::int64_t picture_rank = 3;

double ratio(std::int64_t a, std::int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

std::vector<std::int64_t> axes_in(const OpArguments& arguments) {
  std::vector<std::int64_t> axes = arguments.integers();
  for (std::int64_t& axis : axes) axis = (axis + picture_rank) % picture_rank;
  return axes;
}

Placement::Axis sliced(int axis, std::int64_t length, const Slice& range) {
  std::int64_t first = range.start.value_or(range.step > 0 ? 0 : -1);
  first = std::clamp<std::int64_t>(first < 0 ? first + length : first, 0, length - 1);
  // The centre of the result's first pixel is that of the picture's pixel `first`.
  return {axis, static_cast<double>(range.step), static_cast<double>(first) + ratio(1 - range.step, 2)};
}

}  // namespace

Placement::Point Placement::origin_of(const Point& point) const {
  Point origin{};
  for (std::size_t i = 0; i < 2; ++i) origin[axes[i].from] = axes[i].offset + axes[i].scale * point[i];
  return origin;
}

Placement Placement::then(const Placement& next) const {
  Placement both = next;
  for (Axis& axis : both.axes) {
    const Axis& earlier = axes[axis.from];
    axis = {earlier.from, earlier.scale * axis.scale, earlier.offset + earlier.scale * axis.offset};
  }
  return both;
}

Placement stretched(const Shape& picture, const Shape& result) {
  return {{{{0, ratio(picture[0], result[0])}, {1, ratio(picture[1], result[1])}}}};
}

std::optional<Placement> place_unmoved(const Tensor& x, const Shape& result,
                                       const OpArguments& /*arguments*/) {
  if (result[0] != x.shape()[0] || result[1] != x.shape()[1]) return {};
  return Placement();
}

std::optional<Placement> place_transpose(const Tensor& /*x*/, const Shape& /*result*/,
                                         const OpArguments& arguments) {
  const std::vector<std::int64_t> order = axes_in(arguments);
  if (order.empty() || order[2] != 2) return {};
  return Placement{{{{static_cast<int>(order[0])}, {static_cast<int>(order[1])}}}};
}

std::optional<Placement> place_flip(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  const std::vector<std::int64_t> flipped = axes_in(arguments);
  Placement placement;
  for (int axis = 0; axis < 2; ++axis) {
    if (flipped.empty() || std::ranges::count(flipped, axis) > 0)
      placement.axes[axis] = sliced(axis, x.shape()[axis], {.step = -1});
  }
  return placement;
}

std::optional<Placement> place_slice(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  std::vector<Slice> ranges = arguments.ranges();
  ranges.resize(2);
  return Placement{{sliced(0, x.shape()[0], ranges[0]), sliced(1, x.shape()[1], ranges[1])}};
}

std::optional<Placement> place_pad(const Tensor& /*x*/, const Shape& /*result*/,
                                   const OpArguments& arguments) {
  // Before and after, for each axis.
  const std::vector<std::int64_t> amounts = arguments.integers();
  return Placement{
      {{{0, 1, -static_cast<double>(amounts.at(0))}, {1, 1, -static_cast<double>(amounts.at(2))}}}};
}

std::optional<Placement> place_resize(const Tensor& x, const Shape& result,
                                      const OpArguments& /*arguments*/) {
  return stretched(x.shape(), result);
}

std::optional<Placement> place_letterbox(const Tensor& x, const Shape& /*result*/,
                                         const OpArguments& arguments) {
  const Rect content = letterbox(x, {.width = arguments.integer(1), .height = arguments.integer(0)}).content;
  const Placement bars{{{{0, 1, -static_cast<double>(content.y)}, {1, 1, -static_cast<double>(content.x)}}}};
  return stretched(x.shape(), {content.height, content.width}).then(bars);
}

}  // namespace tessera::pipeline
