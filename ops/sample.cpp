// Sampling at given points, and blurring.

#include <cmath>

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

constexpr int first_spatial_axis = 2;
/// Points further out than this are moved in, which keeps their integer arithmetic from overflowing.
constexpr std::int64_t farthest_point = std::int64_t{1} << 29;
/// A blur up to this radius is unrolled, so that the lanes of a texel share their fetches.
constexpr std::int64_t max_unrolled_radius = 16;

Value round_half_even(const Value& x) {
  return glsl::call("roundEven({0})", [](double value) { return std::nearbyint(value); }, x);
}

Coord padded(const Coord& element, std::int64_t size, const GridSampleOptions& options) {
  if (options.padding == GridPadding::Zeros) return element;
  if (options.padding == GridPadding::Border || size == 1) return ops::fold(element, size, Edge::Clamp);
  if (!options.align_corners) return ops::fold(element, size, Edge::Mirror);
  // The mirrors stand on the first and last elements, which are therefore not repeated.
  const Coord cycled = ops::fold(element, 2 * size - 2, Edge::Wrap);
  return min(cycled, Coord(2 * size - 2) - cycled);
}

/// Interpolates along `axis` and those after it. `source` is final for the axes before.
Value sample_from(Invocation& in, const GridSampleOptions& options, const Index& at, const Index& source,
                  int axis) {
  const Shape& shape = in.input_shape(0);
  if (axis == shape.rank()) {
    const Value value = in.read(0, source);
    if (options.padding != GridPadding::Zeros) return value;
    return select(inside(source, shape), value, convert(0, value.type()));
  }

  Index in_grid = at;
  in_grid.erase(in_grid.begin() + 1);
  in_grid.emplace_back(shape.rank() - 1 - axis);
  const auto size = static_cast<double>(shape[axis]);
  const Value moved = in.read(1, in_grid) + 1.0F;
  const Value unbounded =
      options.align_corners ? moved * in.ratio((size - 1) / 2) : moved * in.ratio(size / 2) - 0.5F;
  const Value point =
      clamp(unbounded, static_cast<float>(-farthest_point), static_cast<float>(farthest_point));

  const bool nearest = options.interpolation == Interpolation::Nearest;
  const Value whole = nearest ? round_half_even(point) : floor(point);
  Coord element = to_coord(convert(whole, glsl::Type::Int), {-farthest_point, farthest_point});
  const auto read = [&] {
    return sample_from(in, options, at, ops::with_coord(source, axis, padded(element, shape[axis], options)),
                       axis + 1);
  };
  if (nearest) return read();

  Value sum = 0.0F;
  if (options.interpolation == Interpolation::Cubic) element = element - 1;
  for (const Value& weight : ops::interpolation_weights(options.interpolation, point - whole, -0.75F)) {
    sum = multiply_add(weight, read(), sum);
    element = element + 1;
  }
  return sum;
}

struct Blur {
  int axis;
  std::int64_t radius;
  Edge edge;
  double falloff;  ///< A tap's weight is peak * exp(falloff * offset * offset).
  double peak;

  [[nodiscard]] Value read(Invocation& in, const Index& at, const Coord& offset) const {
    const std::int64_t size = in.input_shape(0)[axis];
    const Coord element = ops::fold(at[axis] + offset, size, edge);
    const Value value = ops::read_float(in, 0, ops::with_coord(at, axis, element));
    return edge == Edge::Constant ? select(inside(element, size), value, 0.0F) : value;
  }

  [[nodiscard]] Value unrolled(Invocation& in, const Index& at) const {
    // Clamping an index would hide its lane. Repeating the last value inside gives the same, and does not.
    const auto next = [&](const Value& last, std::int64_t offset) {
      if (edge != Edge::Clamp) return read(in, at, offset);
      const Coord element = at[axis] + offset;
      return select(inside(element, in.input_shape(0)[axis]),
                    ops::read_float(in, 0, ops::with_coord(at, axis, element)), last);
    };
    Value before = ops::read_float(in, 0, at);
    Value after = before;
    Value sum = before * in.ratio(peak);
    for (std::int64_t offset = 1; offset <= radius; ++offset) {
      before = next(before, -offset);
      after = next(after, offset);
      sum = multiply_add(before + after, in.ratio(peak * std::exp(falloff * offset * offset)), sum);
    }
    return sum;
  }

  [[nodiscard]] glsl::Values sums(Invocation& in, const std::vector<Index>& elements) const {
    glsl::Values result(elements.size(), 0.0F);
    if (radius <= max_unrolled_radius) {
      for (std::size_t i = 0; i < elements.size(); ++i) result[i] = unrolled(in, elements[i]);
      return result;
    }
    in.loop({-radius, radius + 1}, result, [&](const Coord& offset) {
      const Value weight = in.ratio(peak) * exp(in.ratio(falloff) * to_value(offset) * to_value(offset));
      for (std::size_t i = 0; i < elements.size(); ++i) {
        result[i] = multiply_add(weight, read(in, elements[i], offset), result[i]);
      }
    });
    return result;
  }
};

Tensor blur_axis(const Tensor& x, const Blur& blur, DType dtype) {
  const auto block = [blur, dtype](Invocation& in, const glsl::Block& outputs) {
    glsl::Values sums = blur.sums(in, outputs.elements);
    for (Value& sum : sums) sum = ops::round_to(sum, dtype);
    return sums;
  };
  const auto taps = static_cast<double>(2 * blur.radius + 1);
  const glsl::Traits traits{.cost = taps, .reads = taps, .flops = 2 * taps};
  return graph::apply(glsl::block_kernel("gaussian_blur", traits, block), {x}, x.shape(), dtype);
}

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  ops::require_real("grid_sample", x);
  ops::require_same_engine("grid_sample", {x, grid});
  require(is_float(grid.dtype()), "grid_sample: the grid is {}, but must hold floats", grid.dtype());
  const bool nearest = options.interpolation == Interpolation::Nearest;
  require(nearest || x.dtype() != DType::Bool,
          "grid_sample: bools cannot be interpolated; use nearest, or cast them");
  const int spatial = x.rank() - first_spatial_axis;
  require(spatial >= 1 && spatial <= 3,
          "grid_sample: the input {} must be [N, C] and one to three spatial axes", x.shape());
  require(grid.rank() == x.rank() && grid.shape()[0] == x.shape()[0] && grid.shape()[-1] == spatial,
          "grid_sample: the grid is {}, but the input {} needs one of rank {} that starts with {} and ends "
          "with {}",
          grid.shape(), x.shape(), x.rank(), x.shape()[0], spatial);

  Shape shape = x.shape();
  for (int axis = 0; axis < spatial; ++axis) shape[first_spatial_axis + axis] = grid.shape()[1 + axis];
  ops::check_shape("grid_sample", shape);
  require(x.shape().elements() > 0 || shape.elements() == 0,
          "grid_sample: the input {} has nothing to sample", x.shape());

  const auto map = [options, dtype = x.dtype()](Invocation& in, const Index& at) {
    const Value value = sample_from(in, options, at, at, first_spatial_axis);
    return value.type() == glsl::Type::Float ? ops::round_to(value, dtype) : value;
  };
  const double reads = std::pow(nearest                                          ? 1
                                : options.interpolation == Interpolation::Linear ? 2
                                                                                 : 4,
                                spatial);
  const glsl::Traits traits{.cost = 8.0 * spatial + 2 * reads, .reads = reads};
  return graph::apply(glsl::map_kernel("grid_sample", traits, map), {x, grid}, shape, x.dtype());
}

Tensor gaussian_blur(const Tensor& x, float sigma, const BlurOptions& options) {
  ops::require_real("gaussian_blur", x);
  require(x.dtype() != DType::Bool, "gaussian_blur: bools cannot be blurred; cast them");
  const ops::PictureAxes axes = ops::picture_axes("gaussian_blur", x.shape(), options.layout);
  require(sigma >= 0 && std::isfinite(sigma),
          "gaussian_blur: sigma is {}, but must be finite and not negative", sigma);
  const double radius = options.radius ? *options.radius : std::ceil(3.0 * sigma);
  require(radius >= 0, "gaussian_blur: the radius is {}, but cannot be negative", radius);
  if (2 * radius + 1 > glsl::max_loop_steps) {
    fail(ErrorCode::LimitExceeded,
         "gaussian_blur: the radius is {}, and the limit is {}; shrink the picture first", radius,
         (glsl::max_loop_steps - 1) / 2);
  }
  if (sigma == 0 || radius == 0) return x;

  Blur blur{axes.width, static_cast<std::int64_t>(radius), options.edge, -0.5 / (double{sigma} * sigma), 0};
  double total = 1;
  for (std::int64_t offset = 1; offset <= blur.radius; ++offset)
    total += 2 * std::exp(blur.falloff * offset * offset);
  blur.peak = 1 / total;
  const Tensor across = blur_axis(x, blur, DType::Float32);
  blur.axis = axes.height;
  return blur_axis(across, blur, x.dtype());
}

}  // namespace tessera
