// Keeps the colour under transparent pixels out of what shows.

#include <algorithm>
#include <array>

#include <tessera/ops/resample.hpp>

#include "engine/graph.hpp"
#include "ops/picture.hpp"
#include "ops/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;

namespace {

constexpr int colour_channels = 3;

int checked_alpha_axis(std::string_view op, const Tensor& x, int alpha_axis) {
  ops::require_real(op, x);
  require(x.dtype() != DType::Boolean, "{}: bools have no alpha; cast them", op);
  const int axis = ops::normalize_axis(op, alpha_axis, x.shape());
  require(x.shape()[axis] == 4, "{}: alpha_axis is {}, but the input {} does not have four channels there",
          op, alpha_axis, x.shape());
  return axis;
}

/// Of the pixel that `at` is a channel of. Negative values and NaN count as transparent.
Value opacity(Invocation& in, int input, const Index& at, int axis) {
  const Value alpha = ops::read_float(in, input, ops::with_coord(at, axis, colour_channels));
  return select(alpha > 0.0F, alpha, 0.0F);
}

/// Channel `at` with its colour multiplied by alpha. Not even a hidden NaN passes.
Value weighted_channel(Invocation& in, const Index& at, int axis) {
  const Value weight = opacity(in, 0, at, axis);
  return select(at[axis] < colour_channels && weight > 0.0F, ops::read_float(in, 0, at) * weight, weight);
}

/// Gives each transparent pixel the colour of the eight pixels that are `step` away, if any of them shows,
/// and then their greatest alpha.
Tensor spread_colours(const Tensor& x, int axis, std::array<int, 2> sides, std::int64_t step) {
  const auto map = [axis, sides, step](Invocation& in, const Index& at) {
    Value sum = 0.0F;
    Value total = 0.0F;
    Value greatest = 0.0F;
    for (const std::array<int, 2> direction :
         {std::array{-1, -1}, {-1, 0}, {-1, 1}, {0, -1}, {0, 1}, {1, -1}, {1, 0}, {1, 1}}) {
      Index source = at;
      for (std::size_t i = 0; i < 2; ++i)
        source[sides[i]] = clamp(at[sides[i]] + direction[i] * step, 0, in.input_shape(0)[sides[i]] - 1);
      const Value weight = opacity(in, 0, source, axis);
      sum = sum + weighted_channel(in, source, axis);
      total = total + weight;
      greatest = max(greatest, weight);
    }
    const Value keeps = opacity(in, 0, at, axis) > 0.0F || total <= 0.0F;
    return select(keeps, ops::read_float(in, 0, at),
                  select(at[axis] < colour_channels, sum / total, greatest));
  };
  return graph::apply(glsl::map_kernel("fill_transparent", {.cost = 48, .reads = 18}, map), {x}, x.shape(),
                      DType::Float32);
}

}  // namespace

Tensor mix_by_alpha(const Tensor& x, int alpha_axis, const std::function<Tensor(const Tensor&)>& mix) {
  const int axis = checked_alpha_axis("mix_by_alpha", x, alpha_axis);
  Tensor plain = mix(x);
  if (plain.rank() != x.rank() || plain.shape()[axis] != 4) return plain;

  const auto weigh = [axis](Invocation& in, const Index& at) { return weighted_channel(in, at, axis); };
  const Tensor mixed = mix(graph::apply(glsl::map_kernel("mix_by_alpha", {.cost = 2, .reads = 2}, weigh), {x},
                                        x.shape(), DType::Float32));
  const auto unweigh = [axis, dtype = plain.dtype()](Invocation& in, const Index& at) {
    const Value weight = opacity(in, 1, at, axis);
    const Value colour = ops::round_to(ops::read_float(in, 1, at) / weight, dtype);
    return select(at[axis] < colour_channels && weight > 0.0F, colour, ops::read_float(in, 0, at));
  };
  return graph::apply(glsl::map_kernel("mix_by_alpha", {.cost = 4, .reads = 2}, unweigh), {plain, mixed},
                      plain.shape(), plain.dtype());
}

Tensor fill_transparent(const Tensor& x, const FillOptions& options) {
  const int axis = checked_alpha_axis("fill_transparent", x, options.alpha_axis);
  require(x.rank() >= 3, "fill_transparent: the input {} lacks rows or columns", x.shape());
  require(options.reach.value_or(0) >= 0, "fill_transparent: the reach is {}, but cannot be negative",
          options.reach.value_or(0));
  const int columns = x.rank() - (axis == x.rank() - 1 ? 2 : 1);
  const int rows = columns - (axis == columns - 1 ? 2 : 1);
  const std::int64_t reach =
      std::min(options.reach.value_or(max_elements), std::max(x.shape()[rows], x.shape()[columns]) - 1);
  if (reach <= 0 || x.shape().elements() == 0) return x;

  // Each step is the longest that leaves no gap, so the reach about triples with each pass.
  Tensor filled = x;
  for (std::int64_t reached = 0; reached < reach;) {
    const std::int64_t step = std::min(2 * reached + 1, reach - reached);
    filled = spread_colours(filled, axis, {rows, columns}, step);
    reached += step;
  }
  const auto map = [axis, dtype = x.dtype()](Invocation& in, const Index& at) {
    const Value is_hidden = at[axis] < colour_channels && opacity(in, 0, at, axis) <= 0.0F;
    return select(is_hidden, ops::round_to(ops::read_float(in, 1, at), dtype), ops::read_float(in, 0, at));
  };
  return graph::apply(glsl::map_kernel("fill_transparent", {.cost = 2, .reads = 2}, map), {x, filled},
                      x.shape(), x.dtype());
}

}  // namespace tessera
