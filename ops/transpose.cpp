#include <tessera/ops/movement.hpp>

#include <numeric>

#include "ops/remap.hpp"
#include "ops/schedules.hpp"

namespace tessera {
namespace {

using glsl::Index;
using glsl::ShaderStage;

/// For each axis of the input, the axis of the result that it becomes.
Shape checked_destinations(const Shape& shape, const Axes& permutation) {
  const int rank = shape.rank();
  Shape destinations = Shape::filled(rank, -1);
  bool is_permutation = std::ssize(permutation) == rank;
  for (int position = 0; position < rank && is_permutation; ++position) {
    const int axis = permutation[position];
    is_permutation = axis >= -rank && axis < rank && destinations[axis] < 0;
    if (is_permutation) destinations[axis] = position;
  }
  require(is_permutation, "transpose: {} is not a permutation of the {} axes of {}",
          ops::to_string(permutation), rank, shape);
  return destinations;
}

/// When the input's last two axes do not stay last, one output texel uses only part of each texel that it
/// fetches. A block that spans both pairs of axes uses all, and its work group stays near in both textures.
ops::Schedules whole_texel_schedules(const glsl::Device& device, const Shape& shape,
                                     const Shape& destinations) {
  const auto inner = static_cast<int>(destinations[-1]);
  Shape block = Shape::filled(shape.rank(), 1);
  for (const int axis : {inner, static_cast<int>(destinations[-2]), -2, -1}) block[axis] = 2;
  // Two texels across and eight down fill whole cache lines of a GPU's tiled textures.
  Shape group = Shape::filled(shape.rank(), 1);
  std::int64_t room = 128;
  for (const auto& [axis, most] : {std::pair{-1, 2}, {-2, 8}, {inner, 8}, {-1, 128}}) {
    const std::int64_t more =
        std::min({std::int64_t{most}, room, ops::power_of_two_above(ceil_div(shape[axis], 2 * group[axis]))});
    group[axis] *= more;
    room /= more;
  }
  // A CPU's cache line is four texels of one row.
  Shape line = Shape::filled(shape.rank(), 1);
  line[inner] = 8;
  ops::Schedules schedules{{.name = "tiles", .stage = ShaderStage::Compute, .block = block, .group = group},
                           {.name = "targets", .block = line}};
  if (device.kind == glsl::DeviceClass::OtherGpu) ops::prefer(schedules, "plain");
  if (device.kind == glsl::DeviceClass::Software)
    ops::prefer(schedules, inner < shape.rank() - 2 ? "targets" : "plain");
  return schedules;
}

}  // namespace

Tensor transpose(const Tensor& x, const Axes& permutation) {
  const Shape destinations = checked_destinations(x.shape(), permutation);
  if (std::ranges::is_sorted(destinations)) return x;
  Shape shape = x.shape();
  for (int axis = 0; axis < shape.rank(); ++axis)
    shape[static_cast<int>(destinations[axis])] = x.shape()[axis];

  glsl::Kernel kernel =
      glsl::map_kernel("transpose", {.cost = 0}, [destinations](glsl::Invocation& in, const Index& at) {
        Index from;
        for (const std::int64_t destination : destinations) from.push_back(at[destination]);
        return in.read(0, from);
      });
  const bool splits_texels = std::min(destinations[-1], destinations[-2]) < shape.rank() - 2;
  if (splits_texels && x.dtype() != DType::UInt8 && shape.elements() >= ops::busy_invocations) {
    kernel = ops::tuned(std::move(kernel), {.schedules = [=](const glsl::Device& device) {
                          return whole_texel_schedules(device, shape, destinations);
                        }});
  }
  return graph::apply(std::move(kernel), {x}, shape, x.dtype());
}

Tensor transpose(const Tensor& x) {
  Axes reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return transpose(x, reversed);
}

}  // namespace tessera
