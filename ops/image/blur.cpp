#include <cmath>

#include <tessera/ops/resample.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// A blur up to this radius is unrolled, so that the lanes of a texel share their fetches.
constexpr std::int64_t max_unrolled_radius = 16;

struct Blur {
  int axis;
  std::int64_t radius;
  Edge edge;
  double falloff;  ///< A tap's weight is peak * exp(falloff * offset * offset).
  double peak;

  [[nodiscard]] Value read(Invocation& in, const Index& at, const Coord& offset) const {
    const std::int64_t size = in.input_shape(0)[axis];
    const Coord element = ops::fold(at[axis] + offset, size, edge);
    const Value value = read_float(in, 0, with_coord(at, axis, element));
    return edge == Edge::Constant ? select(inside(element, size), value, 0.0F) : value;
  }

  [[nodiscard]] Value unrolled(Invocation& in, const Index& at) const {
    // Clamping an index would hide its lane. Repeating the last value inside gives the same, and does not.
    const auto next = [&](const Value& last, std::int64_t offset) {
      if (edge != Edge::Clamp) return read(in, at, offset);
      const Coord element = at[axis] + offset;
      return select(inside(element, in.input_shape(0)[axis]),
                    read_float(in, 0, with_coord(at, axis, element)), last);
    };
    Value before = read_float(in, 0, at);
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
    for (Value& sum : sums) sum = round_to(sum, dtype);
    return sums;
  };
  const auto taps = static_cast<double>(2 * blur.radius + 1);
  const glsl::Traits traits{.cost = taps, .reads = taps, .flops = 2 * taps};
  return graph::apply(glsl::block_kernel("gaussian_blur", traits, block), {x}, x.shape(), dtype);
}

struct GaussianBlur {
  static constexpr std::string_view name = "gaussian_blur";
  PictureAxes axes;
  float sigma;
  std::int64_t radius;
  Edge edge;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    Blur blur{axes.width, radius, edge, -0.5 / (double{sigma} * sigma), 0};
    double total = 1;
    for (std::int64_t offset = 1; offset <= radius; ++offset)
      total += 2 * std::exp(blur.falloff * offset * offset);
    blur.peak = 1 / total;
    const Tensor rows_blurred = blur_axis(op[0], blur, DType::Float32);
    blur.axis = axes.height;
    return blur_axis(rows_blurred, blur, op.dtype());
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return PixelWindow{axes, radius, edge}.place(op, input);
  }
};

OpResults call_blur(First x, Rest a) {
  return gaussian_blur(x, a.real("sigma"),
                       {.radius = a.optional_integer("radius"),
                        .edge = a.choice("edge", Edge::Clamp),
                        .alpha_axis = a.optional_integer("alpha_axis")});
}

}  // namespace

Tensor gaussian_blur(const Tensor& x, float sigma, const BlurOptions& options) {
  require_real("gaussian_blur", x);
  require(x.dtype() != DType::Boolean, "gaussian_blur: bools cannot be blurred; cast them");
  const PictureAxes axes = picture_axes("gaussian_blur", x.shape(), options.layout);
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
  if (options.alpha_axis) {
    return with_alpha(x, options, [&](const Tensor& picture, const BlurOptions& plain) {
      return gaussian_blur(picture, sigma, plain);
    });
  }
  return graph::make(GaussianBlur{axes, sigma, static_cast<std::int64_t>(radius), options.edge}, {x});
}

OpEntries ops::blur_entries() {
  using enum Parameter::Kind;
  return {
      {"gaussian_blur",
       "Blurs rows and columns",
       {required(Real, "sigma"), named(Integer, "radius"), edge_choice(), named(Integer, "alpha_axis")},
       call_blur,
       Effect::BlendsItself,
       "blur"},
  };
}

}  // namespace tessera
