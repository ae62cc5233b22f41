// Keeps the colour under transparent pixels out of what shows.

#include <algorithm>
#include <array>

#include <tessera/ops/resample.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

constexpr int colour_channels = 3;

int checked_alpha_axis(std::string_view op, const Tensor& x, int alpha_axis) {
  require_real(op, x);
  require(x.dtype() != DType::Boolean, "{}: bools have no alpha; cast them", op);
  const int axis = normalize_axis(op, alpha_axis, x.shape());
  require(x.shape()[axis] == 4, "{}: alpha_axis is {}, but the input {} does not have four channels there",
          op, alpha_axis, x.shape());
  return axis;
}

/// Of the pixel that `at` is a channel of. Negative values and NaN count as transparent.
Value opacity(Invocation& in, int input, const Index& at, int axis) {
  const Value alpha = read_float(in, input, with_coord(at, axis, colour_channels));
  return select(alpha > 0.0F, alpha, 0.0F);
}

/// Channel `at` with its colour multiplied by alpha. Not even a hidden NaN passes.
Value weighted_channel(Invocation& in, const Index& at, int axis) {
  const Value weight = opacity(in, 0, at, axis);
  return select(at[axis] < colour_channels && weight > 0.0F, read_float(in, 0, at) * weight, weight);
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
    return select(keeps, read_float(in, 0, at), select(at[axis] < colour_channels, sum / total, greatest));
  };
  return graph::apply(glsl::map_kernel("fill_transparent", {.cost = 48, .reads = 18}, map), {x}, x.shape(),
                      DType::Float32);
}

/// Multiplies colours by their alpha.
struct Weigh {
  static constexpr std::string_view name = "mix_by_alpha";
  int axis;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), DType::Float32}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto weigh = [axis = axis](Invocation& in, const Index& at) {
      return weighted_channel(in, at, axis);
    };
    return glsl::map_kernel(name, {.cost = 2, .reads = 2}, weigh);
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return across(op, input, AxisSet().set(axis));
  }
};

/// Divides the colours of its second input by their alpha. Where that is 0, it takes its first input.
struct Unweigh {
  static constexpr std::string_view name = "mix_by_alpha";
  int axis;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto unweigh = [axis = axis, dtype = op.dtype()](Invocation& in, const Index& at) {
      const Value weight = opacity(in, 1, at, axis);
      const Value colour = round_to(read_float(in, 1, at) / weight, dtype);
      return select(at[axis] < colour_channels && weight > 0.0F, colour, read_float(in, 0, at));
    };
    return glsl::map_kernel(name, {.cost = 4, .reads = 2}, unweigh);
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return across(op, input, AxisSet().set(axis));
  }
};

struct FillTransparent {
  static constexpr std::string_view name = "fill_transparent";
  int axis;
  int rows;
  int columns;
  std::int64_t reach;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const Tensor& x = op[0];
    // Each step is the longest that leaves no gap, so the reach about triples with each pass.
    Tensor filled = x;
    for (std::int64_t reached = 0; reached < reach;) {
      const std::int64_t step = std::min(2 * reached + 1, reach - reached);
      filled = spread_colours(filled, axis, {rows, columns}, step);
      reached += step;
    }
    const auto map = [axis = axis, dtype = x.dtype()](Invocation& in, const Index& at) {
      const Value is_hidden = at[axis] < colour_channels && opacity(in, 0, at, axis) <= 0.0F;
      return select(is_hidden, round_to(read_float(in, 1, at), dtype), read_float(in, 0, at));
    };
    return graph::apply(glsl::map_kernel(name, {.cost = 2, .reads = 2}, map), {x, filled}, x.shape(),
                        x.dtype());
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    Placement placement = across(op, input, AxisSet().set(axis));
    for (const int side : {rows, columns})
      placement.axes[side].before = placement.axes[side].after = static_cast<double>(reach);
    return placement;
  }
};

}  // namespace

Tensor mix_by_alpha(const Tensor& x, int alpha_axis, const std::function<Tensor(const Tensor&)>& mix) {
  const int axis = checked_alpha_axis("mix_by_alpha", x, alpha_axis);
  Tensor plain = mix(x);
  if (plain.rank() != x.rank() || plain.shape()[axis] != 4) return plain;
  return graph::make(Unweigh{axis}, {plain, mix(graph::make(Weigh{axis}, {x}))});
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
  return graph::make(FillTransparent{axis, rows, columns, reach}, {x});
}

}  // namespace tessera
