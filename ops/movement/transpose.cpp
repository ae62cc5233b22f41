#include "ops/movement/transpose.hpp"

#include <numeric>

#include <tessera/ops/movement.hpp>

#include "engine/graph/rewrite.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/schedules.hpp"

namespace tessera {
namespace {

using glsl::Index;
using glsl::ShaderStage;
using namespace ops;

Shape checked_destinations(const Shape& shape, const Axes& permutation) {
  const int rank = shape.rank();
  Shape destinations = Shape::filled(rank, -1);
  bool is_permutation = std::ssize(permutation) == rank;
  for (int position = 0; position < rank && is_permutation; ++position) {
    const int axis = permutation[position];
    is_permutation = axis >= -rank && axis < rank && destinations[axis] < 0;
    if (is_permutation) destinations[axis] = position;
  }
  require(is_permutation, "transpose: {} is not a permutation of the {} axes of {}", to_string(permutation),
          rank, shape);
  return destinations;
}

/// When the input's last two axes do not stay last, one output texel uses only part of each texel that it
/// fetches. A block that spans both pairs of axes uses all, and its work group stays near in both textures.
Schedules whole_texel_schedules(const DeviceProfile& device, const Shape& shape, const Shape& destinations) {
  const auto inner = static_cast<int>(destinations[-1]);
  Shape block = Shape::filled(shape.rank(), 1);
  for (const int axis : {inner, static_cast<int>(destinations[-2]), -2, -1}) block[axis] = 2;
  // Two texels across and eight down fill whole cache lines of a GPU's tiled textures.
  Shape group = Shape::filled(shape.rank(), 1);
  std::int64_t room = 128;
  for (const auto& [axis, most] : {std::pair{-1, 2}, {-2, 8}, {inner, 8}, {-1, 128}}) {
    const std::int64_t more =
        std::min({std::int64_t{most}, room, power_of_two_above(ceil_div(shape[axis], 2 * group[axis]))});
    group[axis] *= more;
    room /= more;
  }
  // A CPU's cache line is four texels of one row.
  Shape line = Shape::filled(shape.rank(), 1);
  line[inner] = 8;
  Schedules schedules{{.name = "tiles", .stage = ShaderStage::Compute, .block = block, .group = group},
                      {.name = "targets", .block = line}};
  if (device.kind != DeviceClass::Discrete)
    prefer(schedules, device.is_software() && inner < shape.rank() - 2 ? "targets" : "plain");
  return schedules;
}

Tensor transposed(const Tensor& x, const Shape& destinations) {
  return std::ranges::is_sorted(destinations) ? x : graph::make(Transpose{destinations}, {x});
}

}  // namespace

TensorType Transpose::infer(const Tensors& inputs) const {
  const Shape from = inputs[0].shape();
  Shape shape = from;
  for (int axis = 0; axis < shape.rank(); ++axis) shape[static_cast<int>(destinations[axis])] = from[axis];
  return {shape, inputs[0].dtype()};
}

Lowered Transpose::lower(const Lowering& op) const {
  glsl::Kernel kernel = remap(name, [order = destinations](const Index& at, const Shape&) {
    Index from;
    for (const std::int64_t destination : order) from.push_back(at[destination]);
    return from;
  });
  const bool splits_texels = std::min(destinations[-1], destinations[-2]) < destinations.rank() - 2;
  const bool is_small = op.shape().elements() < op.device.rules().busy_invocations;
  if (!splits_texels || op.dtype() == DType::UInt8 || is_small) return kernel;
  return tuned(std::move(kernel), {whole_texel_schedules(op.device, op.shape(), destinations)});
}

Placement Transpose::place(const Signature& /*op*/, int /*input*/) const {
  Placement placement{std::vector<Placement::Axis>(destinations.rank())};
  for (int axis = 0; axis < destinations.rank(); ++axis) placement.axes[destinations[axis]].from = axis;
  return placement;
}

Tensor Transpose::rewrite(const Tensors& inputs) const {
  const auto earlier = graph::match<Transpose>(inputs[0]);
  if (!earlier) return {};
  Shape both;
  for (const std::int64_t between : earlier->op.destinations)
    both.push_back(destinations[static_cast<int>(between)]);
  return transposed(earlier->inputs[0], both);
}

Tensor transpose(const Tensor& x, const Axes& permutation) {
  return transposed(x, checked_destinations(x.shape(), permutation));
}

Tensor transpose(const Tensor& x) {
  Axes reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return transpose(x, reversed);
}

OpEntries ops::transpose_entries() {
  using enum Parameter::Kind;
  return {
      {"transpose",
       "Puts the axes in this order, by default the reverse",
       {optional(Integer, "axis").list()},
       [](First x, Rest a) -> OpResults {
         return a.has("axis") ? transpose(x, a.axes("axis")) : transpose(x);
       },
       Effect::Moves},
  };
}

}  // namespace tessera
