#include <cmath>

#include <tessera/ops/resample.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

constexpr int first_spatial_axis = 2;
/// Points further out than this are moved in, which keeps their integer arithmetic from overflowing.
constexpr std::int64_t farthest_point = std::int64_t{1} << 29;

struct GridSample {
  static constexpr std::string_view name = "grid_sample";
  Interpolation interpolation;
  GridPadding padding;
  bool align_corners;

  static TensorType infer(const Tensors& inputs);
  [[nodiscard]] Lowered lower(const Lowering& op) const;
  static std::optional<Placement> place(const Signature& op, int input);
};

Coord padded(const Coord& element, std::int64_t size, const GridSample& options) {
  if (options.padding == GridPadding::Zeros) return element;
  if (options.padding == GridPadding::Border || size == 1) return ops::fold(element, size, Edge::Clamp);
  if (!options.align_corners) return ops::fold(element, size, Edge::Mirror);
  // The mirrors stand on the first and last elements, which are therefore not repeated.
  const Coord cycled = ops::fold(element, 2 * size - 2, Edge::Wrap);
  return min(cycled, Coord(2 * size - 2) - cycled);
}

/// Interpolates along `axis` and those after it. `source` is final for the axes before.
Value sample_from(Invocation& in, const GridSample& options, const Index& at, const Index& source, int axis) {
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
  const Value whole = nearest ? math::round(point) : floor(point);
  Coord element = to_coord(convert(whole, glsl::Type::Int), {-farthest_point, farthest_point});
  const auto read = [&] {
    return sample_from(in, options, at, with_coord(source, axis, padded(element, shape[axis], options)),
                       axis + 1);
  };
  if (nearest) return read();

  Value sum = 0.0F;
  element = element - (taps_of(options.interpolation) / 2 - 1);
  for (const Value& weight : interpolation_weights(options.interpolation, point - whole)) {
    sum = multiply_add(weight, read(), sum);
    element = element + 1;
  }
  return sum;
}

TensorType GridSample::infer(const Tensors& inputs) {
  const Tensor& x = inputs[0];
  const Tensor& grid = inputs[1];
  const int spatial = x.rank() - first_spatial_axis;
  require(spatial >= 1 && spatial <= 3,
          "grid_sample: the input {} must be [N, C] and one to three spatial axes", x.shape());
  require(grid.rank() == x.rank() && (grid.shape()[0] == x.shape()[0] || x.shape()[0] == 1) &&
              grid.shape()[-1] == spatial,
          "grid_sample: the grid is {}, but the input {} needs one of rank {} that starts with {} and ends "
          "with {}",
          grid.shape(), x.shape(), x.rank(), x.shape()[0], spatial);

  Shape shape = with_size(x.shape(), 0, grid.shape()[0]);
  for (int axis = 0; axis < spatial; ++axis) shape[first_spatial_axis + axis] = grid.shape()[1 + axis];
  check_shape("grid_sample", shape);
  require(x.shape().elements() > 0 || shape.elements() == 0,
          "grid_sample: the input {} has nothing to sample", x.shape());
  return {shape, x.dtype()};
}

Lowered GridSample::lower(const Lowering& op) const {
  const auto map = [options = *this, dtype = op.dtype()](Invocation& in, const Index& at) {
    const Value value = sample_from(in, options, at, in.input_shape(0)[0] == 1 ? with_coord(at, 0, 0) : at,
                                    first_spatial_axis);
    return value.type() == glsl::Type::Float ? round_to(value, dtype) : value;
  };
  const int spatial = op.shape().rank() - first_spatial_axis;
  const double reads = std::pow(taps_of(interpolation), spatial);
  return glsl::map_kernel(
      name, {.cost = 8.0 * spatial + 2 * reads, .reads = reads, .coordinate_inputs = 1U << 1}, map);
}

std::optional<Placement> GridSample::place(const Signature& op, int input) {
  if (input != 0) return std::nullopt;
  return inexact(unstable::stretched(op[0].shape(), op.shape()));
}

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  require_real("grid_sample", x);
  require_same_engine("grid_sample", {x, grid});
  require(is_float(grid.dtype()), "grid_sample: the grid is {}, but must hold floats", grid.dtype());
  const bool nearest = options.interpolation == Interpolation::Nearest;
  require(nearest || x.dtype() != DType::Boolean,
          "grid_sample: bools cannot be interpolated; use nearest, or cast them");

  if (options.alpha_axis && !nearest) {
    return with_alpha(x, options, [&](const Tensor& picture, const GridSampleOptions& plain) {
      return grid_sample(picture, grid, plain);
    });
  }

  return graph::make(GridSample{options.interpolation, options.padding, options.align_corners}, {x, grid});
}

OpEntries ops::grid_sample_entries() {
  using enum Parameter::Kind;
  return {
      {"grid_sample",
       "Reads x at the points of a grid",
       {required(File, "grid"), choice("padding", {"zeros", "border", "reflection"}), flag("align_corners"),
        interpolation_choice(), named(Integer, "alpha_axis")},
       [](First x, Rest a) -> OpResults {
         return grid_sample(x, a.tensor("grid"),
                            {a.choice("mode", Interpolation::Linear), a.choice("padding", GridPadding::Zeros),
                             a.has("align_corners"), a.optional_integer("alpha_axis")});
       },
       Effect::BlendsItself},
  };
}

}  // namespace tessera
