#include "tools/pipeline/placement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/image.hpp>
#include <tessera/ops/movement.hpp>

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

Tensor as_picture(const Tensor& result) {
  const Tensor x = result.dtype() == DType::Boolean ? cast(result, DType::Float32) : result;
  const Shape& shape = x.shape();
  const std::optional<int> rows = row_axis_of(shape);
  if (rows && shape.elements() > 0 && x.dtype() != DType::Complex64) {
    if (x.rank() == 2) return unsqueeze(x, {2});
    const Tensor planes = x.rank() == 4 ? squeeze(x, {0}) : x;
    return *rows == x.rank() - 2 ? transpose(planes, {1, 2, 0}) : planes;
  }
  throw Error(ErrorCode::InvalidArgument,
              fmt::format("the result is {} {}, which is not a picture with 1, 3 or 4 channels; write it as "
                          ".npy, or pick one of a model's channels with --channel N",
                          to_string(result.dtype()), to_string(shape)));
}

Tensor unit_range(const Tensor& picture) {
  return is_float(picture.dtype()) ? cast(picture, DType::Float32) : from_image(picture);
}

Placement sides_of(const Placement& placement, const Shape& result) {
  const std::optional<int> rows = row_axis_of(result);
  return rows ? Placement{{placement.axes.at(*rows), placement.axes.at(*rows + 1)}} : Placement{{{}, {}}};
}

bool keeps_sides(const Placement& placement) {
  const std::vector<Placement::Axis>& axes = placement.axes;
  return axes.size() >= 2 && std::min(axes[0].from, axes[1].from) == 0 &&
         std::max(axes[0].from, axes[1].from) == 1;
}

double pixel_aspect_after(double aspect, const Placement& sides) {
  const auto length = [&](const Placement::Axis& axis) {
    return (axis.from == 1 ? aspect : 1) * std::abs(axis.scale / axis.rounding);
  };
  return length(sides.axes[1]) / length(sides.axes[0]);
}

Point origin_of(const Placement& placement, const Point& point) {
  Point origin{};
  for (std::size_t i = 0; i < 2; ++i) {
    const Placement::Axis& axis = placement.axes[i];
    origin[axis.from] = axis.offset + axis.scale * point[i];
  }
  return origin;
}

}  // namespace tessera::pipeline
