#include <tessera/ops/draw.hpp>

#include <variant>

#include "ops/image/picture.hpp"
#include "ops/support/arguments.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Value;
using namespace ops;

namespace {

bool holds_floats(PixelFormat format) {
  using enum PixelFormat;
  return (format >= R16F && format <= Rgba32F) || format == R11FG11FB10F;
}

/// Its inputs are the picture and a factor for its alpha.
struct ToRgba {
  static constexpr std::string_view name = "draw";
  PictureAxes axes;
  DrawOptions options;

  static TensorType infer(const Tensors& inputs) {
    const Shape shape{inputs[0].shape()[0], inputs[0].shape()[1], 4};
    check_shape(name, shape);
    return {shape, DType::Float32};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [axes = axes, white = full_scale(op[0].dtype()), clamps = !holds_floats(options.format),
                      premultiply = options.premultiply && !options.blend,
                      encode = options.linear_light](glsl::Invocation& in, const glsl::Index& at) {
      const std::int64_t channels = axes.channels(in.input_shape(0));
      const auto read = [&](const Coord& channel) {
        const Value stored = read_float(in, 0, axes.index(at[0], at[1], channel));
        return white == 1 ? stored : stored / white;
      };
      // The engine clamps results. Factors are clamped here, so that 2 at half alpha is still half of white.
      const auto factor = [&](const Value& value) { return clamps ? saturate(value, 1) : value; };

      Value alpha = in.read(1, {});
      if (channels == 4) alpha = alpha * factor(read(3));
      Value colour = read(channels == 1 ? Coord(0) : channels == 2 ? clamp(at[2], 0, 1) : at[2]);
      if (channels == 2) colour = select(at[2] < 2, colour, 0.0F);
      if (encode) colour = encode_srgb(colour);
      if (premultiply) colour = factor(colour) * alpha;
      return select(at[2] < 3, colour, alpha);
    };
    return glsl::map_kernel(name, {.cost = options.linear_light ? 18.0 : 1.0}, map);
  }
};

}  // namespace

Drawing drawing(const Tensor& x, const DrawOptions& options) {
  const Tensor picture = as_hwc("draw", x, options.layout);
  const PictureAxes axes = require_picture("draw", picture, {1, 2, 3, 4});
  require(options.alpha >= 0 && options.alpha <= 1, "draw: alpha is {}, but must lie in 0..1", options.alpha);
  const Tensor alpha = graph::scalar(x.engine(), options.alpha, DType::Float32);
  return graph::drawing(graph::make(ToRgba{axes, options}, {picture, alpha}),
                        {options.format, options.filter, options.blend});
}

void draw(const Tensor& x, const Target& target, const DrawOptions& options) {
  DrawOptions for_target = options;
  for_target.format = std::visit([](const auto& view) { return view.format; }, target);
  graph::draw_now(drawing(x, for_target), target);
}

}  // namespace tessera
