#pragma once

// Placements of pictures: where their rows and columns went.

#include <array>
#include <cstdint>
#include <optional>

#include <tessera/unstable/placement.hpp>

namespace tessera::pipeline {

using unstable::guessed;
using unstable::inexact;
using unstable::Placement;
using unstable::stretched;
using unstable::unmoved;

inline bool is_channel_count(std::int64_t size) { return size == 1 || size == 3 || size == 4; }

/// The axis of the rows, if this is the shape of one picture: [H, W], HWC or CHW, with or without a batch
/// axis of 1. The columns are on the next axis.
std::optional<int> row_axis_of(const Shape& shape);

/// A result as [H, W, C], from any of the usual layouts of one picture. Floats and bools span 0..1, and
/// integers 0..255. Throws if it is no picture.
Tensor as_picture(const Tensor& result);

/// A picture as floats.
Tensor unit_range(const Tensor& picture);

/// Of just the rows and the columns of a result that is a picture of this shape.
Placement sides_of(const Placement& placement, const Shape& result);
/// Whether the first two axes run along the input's first two, in either order.
bool keeps_sides(const Placement& placement);
/// For such a placement, the width of a pixel over its height that keeps the picture's proportions on screen.
double pixel_aspect_after(double aspect, const Placement& sides);

/// A row and a column.
using Point = std::array<double, 2>;
/// On the first two axes, of a placement that `keeps_sides`.
Point origin_of(const Placement& placement, const Point& point);

}  // namespace tessera::pipeline
