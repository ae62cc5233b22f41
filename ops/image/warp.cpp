#include <array>
#include <cmath>
#include <numbers>

#include <tessera/ops/movement.hpp>
#include <tessera/ops/warp.hpp>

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

/// A float cannot tell pixels apart further out. Such a point gets the fill.
constexpr std::int64_t farthest_pixel = 1 << 24;

/// What tells a warp where to look. A turn is its cosine and its sine.
enum class Mapping : std::uint8_t { Affine, Perspective, Box, Turn };

/// A point in homogeneous coordinates.
using Homogeneous = std::array<Value, 3>;

Homogeneous cross(const Homogeneous& a, const Homogeneous& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Value dot(const Homogeneous& a, const Homogeneous& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// Its inputs are the picture, the mapping's numbers and the fill. The mapping is inverted here, in each
/// invocation, since a device of halves could not store the inverse.
struct Warper {
  Mapping mapping;
  PictureAxes axes;
  Interpolation interpolation;
  Edge edge;
  bool inverse;
  DType dtype;

  [[nodiscard]] int rank_of_numbers() const {
    return mapping == Mapping::Box || mapping == Mapping::Turn ? 1 : 2;
  }

  [[nodiscard]] Value number(Invocation& in, const Coord& batch, Index at) const {
    if (in.input_shape(1).rank() > rank_of_numbers())
      at.insert(at.begin(), in.input_shape(1)[0] > 1 ? batch : 0);
    return read_float(in, 1, at);
  }

  /// A perspective matrix means the same at any scale, but its determinant must stay in a float's range.
  [[nodiscard]] Value taming_scale(Invocation& in, const Coord& batch) const {
    Value largest = 0.0F;
    for (int i = 0; i < 9; ++i) largest = max(largest, abs(number(in, batch, {i / 3, i % 3})));
    return select(largest < 1e-4F || largest > 1e9F, 1.0F / largest, 1.0F);
  }

  [[nodiscard]] Homogeneous by_matrix(Invocation& in, const Coord& batch, const Value& x,
                                      const Value& y) const {
    const Value scale = mapping == Mapping::Affine ? Value(1.0F) : taming_scale(in, batch);
    const auto row = [&](int i) {
      if (i == 2 && mapping == Mapping::Affine) return Homogeneous{0.0F, 0.0F, 1.0F};
      const auto entry = [&](int j) { return number(in, batch, {i, j}) * scale; };
      return Homogeneous{entry(0), entry(1), entry(2)};
    };
    const Homogeneous point{x, y, 1.0F};
    if (inverse) return {dot(row(0), point), dot(row(1), point), dot(row(2), point)};
    // The columns of the adjugate.
    const std::array columns{cross(row(1), row(2)), cross(row(2), row(0)), cross(row(0), row(1))};
    const auto along = [&](int i) { return dot({columns[0][i], columns[1][i], columns[2][i]}, point); };
    return {along(0), along(1), select(equal(dot(row(0), columns[0]), 0.0F), 0.0F, along(2))};
  }

  /// Where in the picture the result's pixel (x, y) lies.
  [[nodiscard]] Homogeneous source_of(Invocation& in, const Coord& batch, const Value& x,
                                      const Value& y) const {
    const Shape& result = in.output_shape();
    const auto size = [&](const Shape& shape, int axis) {
      return static_cast<double>(shape[axis - axes.rank]);
    };
    if (mapping == Mapping::Box) {
      const auto along = [&](int side, const Value& pixel, int axis) {
        const Value low = number(in, batch, {side});
        return low - 0.5F +
               (number(in, batch, {side + 2}) - low) * (pixel + 0.5F) * in.ratio(1 / size(result, axis));
      };
      return {along(0, x, axes.width), along(1, y, axes.height), 1.0F};
    }
    if (mapping != Mapping::Turn) return by_matrix(in, batch, x, y);
    const auto centre = [&](const Shape& shape, int axis) { return in.ratio((size(shape, axis) - 1) / 2); };
    const Value right = x - centre(result, axes.width);
    const Value down = y - centre(result, axes.height);
    const Value cosine = number(in, batch, {0});
    const Value sine = number(in, batch, {1}) * (inverse ? -1.0F : 1.0F);
    return {centre(in.input_shape(0), axes.width) + cosine * right - sine * down,
            centre(in.input_shape(0), axes.height) + sine * right + cosine * down, 1.0F};
  }

  /// Interpolates along the first `sides` of the rows and the columns. `point` is a row and a column.
  [[nodiscard]] Value sample(Invocation& in, const Index& at, const std::array<Value, 2>& point,
                             int sides) const {
    const Shape& shape = in.input_shape(0);
    if (sides == 0) {
      const Value exists =
          inside(at[axes.height], shape[axes.height]) && inside(at[axes.width], shape[axes.width]);
      return edge == Edge::Constant ? select(exists, in.read(0, at), in.read(2, {})) : in.read(0, at);
    }
    const int axis = sides == 1 ? axes.height : axes.width;
    const bool is_nearest = interpolation == Interpolation::Nearest;
    const Value whole = floor(is_nearest ? point.at(sides - 1) + 0.5F : point.at(sides - 1));
    Coord element = to_coord(convert(whole, glsl::Type::Int), {-farthest_pixel, farthest_pixel});
    const auto read = [&] {
      return sample(in, with_coord(at, axis, ops::fold(element, shape[axis], edge)), point, sides - 1);
    };
    if (is_nearest) return read();
    Value sum = 0.0F;
    element = element - (taps_of(interpolation) / 2 - 1);
    for (const Value& weight : interpolation_weights(interpolation, point.at(sides - 1) - whole)) {
      sum = multiply_add(weight, read(), sum);
      element = element + 1;
    }
    return sum;
  }

  Value operator()(Invocation& in, const Index& at) const {
    Index source(at.end() - axes.rank, at.end());
    if (axes.rank == 4 && in.input_shape(0)[0] == 1) source[0] = 0;
    const auto pixel = [&](int axis) { return convert(to_value(source[axis]), glsl::Type::Float); };
    const auto [x, y, w] = source_of(in, at[0], pixel(axes.width), pixel(axes.height));
    std::array point{y / w, x / w};
    Value is_sound = !equal(w, 0.0F);
    for (const Value& along : point)
      is_sound = is_sound && !is_nan(along) && abs(along) < static_cast<float>(farthest_pixel);
    for (Value& along : point) along = select(is_sound, along, 0.0F);
    const Value value = sample(in, source, point, 2);
    return select(is_sound, value.type() == glsl::Type::Float ? narrow(round_to(value, dtype), dtype) : value,
                  in.read(2, {}));
  }
};

struct Warp {
  std::string_view name;
  Warper warper;
  Shape shape;

  [[nodiscard]] TensorType infer(const Tensors& /*inputs*/) const { return {shape, warper.dtype}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const double reads = std::pow(taps_of(warper.interpolation), 2);
    return glsl::map_kernel(name, {.cost = 32 + 2 * reads, .reads = reads, .coordinate_inputs = 1U << 1},
                            warper);
  }
  [[nodiscard]] std::optional<Placement> place(const Signature& op, int input) const {
    if (input != 0 || op[0].rank() != op.shape().rank()) return std::nullopt;
    // A warp maps pixels to pixels, so another size of the result shows more or less, and stretches nothing.
    Placement placement = unstable::guessed(op[0].shape(), op.shape());
    for (const int side : {warper.axes.height, warper.axes.width}) placement.axes[side].resampled = true;
    return placement;
  }
};

/// `each` is the shape of one mapping's numbers.
Tensor warp(std::string_view op, Mapping mapping, const Tensor& x, const Tensor& numbers, const Shape& each,
            const WarpOptions& options) {
  require_real(op, x);
  require_real(op, numbers);
  const bool is_nearest = options.interpolation == Interpolation::Nearest;
  require(is_nearest || x.dtype() != DType::Boolean,
          "{}: bools cannot be interpolated; use nearest, or cast them", op);
  const PictureAxes axes = picture_axes(op, x.shape(), options.layout);
  const int batched = numbers.rank() - each.rank();
  require((batched == 0 || batched == 1) && sub_shape(numbers.shape(), batched, numbers.rank()) == each,
          "{}: it takes {} or a batch of those, but got {}", op, each, numbers.shape());

  Shape shape = x.shape();
  shape[axes.height] = options.height.value_or(shape[axes.height]);
  shape[axes.width] = options.width.value_or(shape[axes.width]);
  if (batched == 1) {
    const std::int64_t count = numbers.shape()[0];
    const std::int64_t pictures = axes.rank == 4 ? shape[0] : 1;
    require(pictures == 1 || count == 1 || pictures == count,
            "{}: the input {} is neither one picture nor one for each of {}", op, x.shape(), numbers.shape());
    shape = replace_axes(shape, 0, axes.rank == 4 ? 1 : 0, {pictures == 1 ? count : pictures});
  }
  check_shape(op, shape);
  require(x.shape().elements() > 0 || shape.elements() == 0, "{}: the input {} has nothing to sample", op,
          x.shape());

  const Tensor fill = graph::scalar(x.engine(), round_to(options.fill, x.dtype()), x.dtype());
  const auto resample = [&](const Tensor& picture) {
    const Warper warper{mapping, axes, options.interpolation, options.edge, options.inverse, picture.dtype()};
    return graph::make(Warp{op, warper, shape}, {reshape(picture, x.shape()), numbers, fill});
  };
  // A fill that shows is a colour like any other, which only the plain warp can mix.
  const bool fill_shows = options.edge == Edge::Constant && options.fill != 0;
  if (!options.alpha_axis || is_nearest) return resample(x);
  const int alpha_axis = normalize_axis(op, *options.alpha_axis, x.shape());
  if (fill_shows) return resample(fill_transparent(x, {alpha_axis, taps_of(options.interpolation)}));
  const int added = shape.rank() - x.rank();
  return mix_by_alpha(added > 0 ? unsqueeze(x, {0}) : x, alpha_axis + added, resample);
}

/// Exact at the multiples of 90 degrees.
std::array<float, 2> cosine_and_sine(double degrees) {
  const double radians = std::fmod(degrees, 360) * std::numbers::pi / 180;
  const auto tidy = [&](double value) {
    return static_cast<float>(std::fmod(degrees, 90) == 0 ? std::round(value) : value);
  };
  return {tidy(std::cos(radians)), tidy(std::sin(radians))};
}

std::vector<Parameter> warp_parameters(const Parameter& first, Parameter::Use size) {
  using enum Parameter::Kind;
  return {first,
          {"height", Integer, size},
          {"width", Integer, size},
          interpolation_choice(),
          edge_choice(),
          named(Real, "fill"),
          flag("inverse"),
          layout_choice(),
          named(Integer, "alpha_axis")};
}

WarpOptions warp_options(Rest a) {
  return {a.optional_integer("height"),
          a.optional_integer("width"),
          a.choice("layout", ImageLayout::Auto),
          a.choice("mode", Interpolation::Linear),
          a.choice("edge", Edge::Constant),
          a.real("fill"),
          a.has("inverse"),
          a.optional_integer("alpha_axis")};
}

}  // namespace

Tensor warp_affine(const Tensor& x, const Tensor& matrices, const WarpOptions& options) {
  return warp("warp_affine", Mapping::Affine, x, matrices, {2, 3}, options);
}

Tensor warp_perspective(const Tensor& x, const Tensor& matrices, const WarpOptions& options) {
  return warp("warp_perspective", Mapping::Perspective, x, matrices, {3, 3}, options);
}

Tensor rotate(const Tensor& x, const Operand& degrees, const WarpOptions& options) {
  if (degrees.is_number())
    return warp("rotate", Mapping::Turn, x, x.engine().tensor({2}, cosine_and_sine(degrees.number().real())),
                {2}, options);
  require_real("rotate", degrees.tensor());
  require(degrees.tensor().rank() <= 1, "rotate: the angles {} must have rank 0 or 1",
          degrees.tensor().shape());
  const auto map = [](Invocation& in, const Index& at) {
    const Value radians = read_float(in, 0, Index(at.begin(), at.end() - 1)) * (std::numbers::pi / 180);
    return select(at.back() < 1, math::cos(radians), math::sin(radians));
  };
  Shape shape = degrees.tensor().shape();
  shape.push_back(2);
  const Tensor turns = graph::apply(glsl::map_kernel("rotate", {.cost = 80, .coordinate_inputs = 1}, map),
                                    {degrees.tensor()}, shape, DType::Float32);
  return warp("rotate", Mapping::Turn, x, turns, {2}, options);
}

Tensor crop_and_resize(const Tensor& x, const Tensor& boxes, const WarpOptions& options) {
  require(!options.inverse, "crop_and_resize: a box has no inverse; use warp_affine to paste a picture back");
  return warp("crop_and_resize", Mapping::Box, x, boxes, {4}, options);
}

OpEntries ops::warp_entries() {
  using enum Parameter::Kind;
  using enum Parameter::Use;
  return {
      {"warp_affine", "Moves a picture by a matrix [2, 3], or by each of several",
       warp_parameters(required(File, "matrices"), Optional),
       [](First x, Rest a) -> OpResults { return warp_affine(x, a.tensor("matrices"), warp_options(a)); },
       Effect::BlendsItself},
      {"warp_perspective", "The same by a matrix [3, 3]",
       warp_parameters(required(File, "matrices"), Optional),
       [](First x, Rest a) -> OpResults {
         return warp_perspective(x, a.tensor("matrices"), warp_options(a));
       },
       Effect::BlendsItself},
      {"rotate", "Turns a picture anticlockwise",
       warp_parameters(required(Parameter::Kind::Value, "degrees"), Optional),
       [](First x, Rest a) -> OpResults { return rotate(x, a.operand("degrees"), warp_options(a)); },
       Effect::BlendsItself},
      {"crop_and_resize", "Stretches a box, or each of several, to a size",
       warp_parameters(required(File, "boxes"), Required),
       [](First x, Rest a) -> OpResults { return crop_and_resize(x, a.tensor("boxes"), warp_options(a)); },
       Effect::BlendsItself},
  };
}

}  // namespace tessera
