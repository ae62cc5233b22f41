#include <tessera/ops/image.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/image/picture.hpp"
#include "ops/support/arguments.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Value;
using namespace ops;

namespace {

constexpr int alpha_channel = 3;
constexpr double srgb_cost = 18;

using PerChannel = std::array<float, 4>;

struct Order {
  std::string_view name;
  int channels = 0;
  /// The picture's channel for each of the tensor's. Each of these is its own inverse.
  std::array<int, 4> swizzle = {0, 1, 2, 3};
};

Order describe(ChannelOrder order, std::int64_t channels) {
  switch (order) {
    case ChannelOrder::Grey:
      return {"grey", 1};
    case ChannelOrder::Rgb:
      return {"RGB", 3};
    case ChannelOrder::Rgba:
      return {"RGBA", 4};
    case ChannelOrder::Bgr:
      return {"BGR", 3, {2, 1, 0, 3}};
    case ChannelOrder::Bgra:
      return {"BGRA", 4, {2, 1, 0, 3}};
    case ChannelOrder::Rbg:
      return {"RBG", 3, {0, 2, 1, 3}};
    case ChannelOrder::Auto:
      break;
  }
  return {"", static_cast<int>(channels)};
}

Coord swizzled(const Coord& channel, const std::array<int, 4>& swizzle) {
  Coord result = channel;
  for (int i = 0; i < 4; ++i) {
    if (swizzle[i] != i) result = choose(equal(channel, Coord(i)), swizzle[i], result);
  }
  return result;
}

PerChannel per_channel(std::string_view op, std::string_view role, const std::vector<float>& given,
                       float fallback) {
  require(given.size() <= 4 && given.size() != 2, "{}: {} has {} values; give one, three or four", op, role,
          given.size());
  PerChannel values;
  values.fill(given.size() == 1 ? given.front() : fallback);
  std::ranges::copy(given, values.begin());
  for (const float value : values) require(std::isfinite(value), "{}: {} holds {}", op, role, value);
  return values;
}

/// stored = (tensor - bias) * scale, for a picture in which white is `white`.
struct Affine {
  PerChannel scale;
  PerChannel bias;

  static Affine checked(std::string_view op, const PixelScale& pixels, float default_scale, float white) {
    Affine affine{per_channel(op, "scale", pixels.scale, default_scale),
                  per_channel(op, "bias", pixels.bias, 0)};
    for (float& value : affine.scale) {
      require(value != 0, "{}: a scale of 0 would lose the picture", op);
      value = static_cast<float>(double{value} * white / 255);
    }
    return affine;
  }

  [[nodiscard]] Value to_stored(glsl::Invocation& in, const Value& element, const Coord& channel) const {
    const Value centred = all(bias, 0) ? element : element - of(in, bias, channel);
    return all(scale, 1) ? centred : centred * of(in, scale, channel);
  }
  [[nodiscard]] Value from_stored(glsl::Invocation& in, const Value& stored, const Coord& channel) const {
    const Value scaled = all(scale, 1) ? stored : stored / of(in, scale, channel);
    return all(bias, 0) ? scaled : scaled + of(in, bias, channel);
  }

 private:
  static bool all(const PerChannel& values, float value) { return std::ranges::count(values, value) == 4; }
  static Value of(glsl::Invocation& in, const PerChannel& values, const Coord& channel) {
    if (all(values, values[0])) return in.ratio(values[0]);
    return ops::pick(channel, std::array{in.ratio(values[0]), in.ratio(values[1]), in.ratio(values[2]),
                                         in.ratio(values[3])});
  }
};

struct ToImage {
  static constexpr std::string_view name = "to_image";
  PictureAxes axes;
  std::array<int, 4> swizzle;
  Affine affine;
  bool quantise;
  bool linear_light;
  bool premultiplied;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Shape shape{inputs[0].shape()[axes.height], inputs[0].shape()[axes.width], 4};
    check_shape(name, shape);
    return {shape, quantise ? DType::UInt8 : DType::Float32};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [axes = axes, channels = axes.channels(op[0].shape()), swizzle = swizzle,
                      affine = affine, white = quantise ? 255.0F : 1.0F, quantise = quantise,
                      encode = linear_light,
                      premultiply = premultiplied](glsl::Invocation& in, const glsl::Index& at) {
      const auto stored = [&](const Coord& channel) {
        const Coord source = channels == 1 ? Coord(0) : swizzled(channel, swizzle);
        return affine.to_stored(in, read_float(in, 0, axes.index(at[0], at[1], source)), channel);
      };
      const auto factor = [&](const Value& value) { return quantise ? saturate(value, white) : value; };

      const Value alpha = channels == 4 ? stored(alpha_channel) : Value(white);
      Value colour = stored(at[2]);
      if (encode) colour = encode_srgb(colour / white) * white;
      if (premultiply && channels == 4) colour = factor(colour) * factor(alpha) / white;
      const Value value = select(at[2] < alpha_channel, colour, alpha);
      return quantise ? to_byte(value) : value;
    };
    return glsl::map_kernel(name, {.cost = 4 + (linear_light ? srgb_cost : 0)}, map);
  }

  [[nodiscard]] Placement place(const Signature& /*op*/, int /*input*/) const {
    // Premultiplied channels are no longer those of a picture with straight alpha.
    const int channels = premultiplied ? Placement::nowhere : axes.channel;
    return {{{axes.height}, {axes.width}, {.from = channels, .obstacle = Placement::reads_all}}};
  }
};

struct FromImage {
  static constexpr std::string_view name = "from_image";
  PictureAxes from;
  PictureAxes to;
  Order order;
  Affine affine;
  bool linear_light;
  bool premultiplied;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    Shape shape = Shape::filled(to.rank, 1);
    shape[to.height] = inputs[0].shape()[0];
    shape[to.width] = inputs[0].shape()[1];
    shape[to.channel] = order.channels;
    check_shape(name, shape);
    return {shape, DType::Float32};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const std::int64_t channels = from.channels(op[0].shape());
    const auto map = [from = from, to = to, channels, luma = order.channels == 1 && channels > 1,
                      swizzle = order.swizzle, affine = affine, white = full_scale(op[0].dtype()),
                      decode = linear_light,
                      unpremultiply = premultiplied](glsl::Invocation& in, const glsl::Index& at) {
      const auto read = [&](const Coord& channel) {
        const Coord source = channels == 1 ? Coord(0) : channel;
        const Value value = read_float(in, 0, from.index(at[to.height], at[to.width], source));
        return channels == 2 ? select(channel < 2, value, 0.0F) : value;
      };
      const Value alpha = channels == 4 ? read(alpha_channel) : Value(white);
      const Coord channel = swizzled(at[to.channel], swizzle);

      Value colour = luma ? 0.299F * read(0) + 0.587F * read(1) + 0.114F * read(2) : read(channel);
      if (unpremultiply && channels == 4) colour = select(alpha > 0.0F, colour * white / alpha, 0.0F);
      if (decode) colour = decode_srgb(colour / white) * white;
      const bool has_alpha = in.output_shape()[to.channel] == 4;
      return affine.from_stored(in, has_alpha ? select(channel < alpha_channel, colour, alpha) : colour,
                                channel);
    };
    return glsl::map_kernel(name, {.cost = 1 + (linear_light ? srgb_cost : 0)}, map);
  }

  [[nodiscard]] Placement place(const Signature& /*op*/, int /*input*/) const {
    Placement placement{std::vector<Placement::Axis>(to.rank)};
    placement.axes[to.height].from = from.height;
    placement.axes[to.width].from = from.width;
    placement.axes[to.channel] = {.from = from.channel, .obstacle = Placement::reads_all};
    return placement;
  }
};

template <auto Function>
unstable::OpEntry image_entry(std::string_view name, std::string_view summary) {
  using enum Parameter::Kind;
  return {
      name,
      summary,
      {layout_choice(), choice("order", {"auto", "grey", "rgb", "rgba", "bgr", "bgra", "rbg"}),
       named(Real, "scale").list(), named(Real, "bias").list(), flag("linear_light"), flag("premultiplied")},
      [](First x, Rest a) -> OpResults {
        return Function(x, {a.choice("layout", ImageLayout::Auto),
                            a.choice("order", ChannelOrder::Auto),
                            {a.reals("scale"), a.reals("bias")},
                            a.has("linear_light"),
                            a.has("premultiplied")});
      }};
}

}  // namespace

PixelScale normalised(const std::vector<float>& mean, const std::vector<float>& deviation) {
  require(mean.size() == deviation.size(), "normalised: there are {} means but {} deviations", mean.size(),
          deviation.size());
  PixelScale pixels;
  for (std::size_t i = 0; i < mean.size(); ++i) {
    require(deviation[i] > 0, "normalised: a deviation is {}, but must be positive", deviation[i]);
    pixels.scale.push_back(255 * deviation[i]);
    pixels.bias.push_back(-mean[i] / deviation[i]);
  }
  return pixels;
}

Tensor to_image(const Tensor& x, const ImageOptions& options) {
  require_real("to_image", x);
  const Shape& shape = x.shape();
  const PictureAxes axes = picture_axes("to_image", shape, options.layout);
  require(axes.rank < 4 || shape[0] == 1, "to_image: the input {} holds {} pictures; slice one out", shape,
          shape[0]);
  const std::int64_t channels = axes.channels(shape);
  require(
      channels == 1 || channels == 3 || channels == 4,
      "to_image: axis {} of the input {} gives {} channels, and a picture has 1, 3 or 4; check the layout",
      axes.channel, shape, channels);
  const Order order = describe(options.order, channels);
  require(order.channels == channels, "to_image: the order {} has {} channels, but the input {} has {}",
          order.name, order.channels, shape, channels);

  const Affine affine =
      Affine::checked("to_image", options.pixels, 255 / full_scale(x.dtype()), options.quantise ? 255 : 1);
  return graph::make(
      ToImage{axes, order.swizzle, affine, options.quantise, options.linear_light, options.premultiplied},
      {x});
}

Tensor from_image(const Tensor& picture, const ImageOptions& options) {
  const PictureAxes from = require_picture("from_image", picture, {1, 2, 3, 4});
  const PictureAxes to =
      picture_axes(options.layout == ImageLayout::Auto ? ImageLayout::Hwc : options.layout);
  const Order order = describe(options.order, from.channels(picture.shape()));
  const Affine affine = Affine::checked("from_image", options.pixels, 255, full_scale(picture.dtype()));
  return graph::make(FromImage{from, to, order, affine, options.linear_light, options.premultiplied},
                     {picture});
}

OpEntries ops::image_entries() {
  return {
      image_entry<to_image>("to_image", "A tensor in any layout as RGBA pixels"),
      image_entry<from_image>("from_image", "Pixels as a float tensor in any layout"),
  };
}

}  // namespace tessera
