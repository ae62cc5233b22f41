#include "ops/image/picture.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <tessera/ops/movement.hpp>

#include "ops/support/placements.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::ops {

using glsl::Coord;
using glsl::Value;

namespace {

std::string_view layout_name(ImageLayout layout) {
  if (layout == ImageLayout::Hwc) return "HWC";
  if (layout == ImageLayout::Chw) return "CHW";
  return layout == ImageLayout::Nhwc ? "NHWC" : "NCHW";
}

/// `at` modulo `period`, never negative.
Coord wrap(const Coord& at, std::int64_t period) {
  const glsl::Bounds bounds = at.bounds();
  if (bounds.low < -period || bounds.high >= 2 * period) {
    return (at + round_up(std::max<std::int64_t>(-bounds.low, 0), period)) % period;
  }
  // Within a period of the axis, as a stencil's taps are, no division is needed.
  return choose(at < 0, at + period, choose(at >= period, at - period, at));
}

/// The two pieces of Keys' cubic: for distances up to 1, and from 1 to 2.
Value cubic_near(const Value& d, float a) { return ((a + 2) * d - (a + 3)) * d * d + 1.0F; }
Value cubic_far(const Value& d, float a) { return (((d - 5.0F) * d + 8.0F) * d - 4.0F) * a; }

/// sinc(d) sinc(d / 3) up to a distance of 3. The triple angle formula leaves one sine, which is a short
/// series.
Value lanczos(const Value& d) {
  const Value square = d * d * (std::numbers::pi * std::numbers::pi / 9);
  Value sinc = 1.0F;
  for (int term = 8; term > 0; --term) sinc = 1.0F - sinc * square * (1.0 / (2 * term * (2 * term + 1)));
  return sinc * sinc * (1.0F - sinc * sinc * square * (4.0 / 3));
}

}  // namespace

glsl::Index PictureAxes::index(const Coord& row, const Coord& column, const Coord& in_pixel) const {
  glsl::Index at(rank);
  at[height] = row;
  at[width] = column;
  if (channel >= 0) at[channel] = in_pixel;
  return at;
}

PictureAxes picture_axes(ImageLayout layout) {
  if (layout == ImageLayout::Hwc) return {.rank = 3, .height = 0, .width = 1, .channel = 2};
  if (layout == ImageLayout::Chw) return {.rank = 3, .height = 1, .width = 2, .channel = 0};
  if (layout == ImageLayout::Nhwc) return {.rank = 4, .height = 1, .width = 2, .channel = 3};
  return {.rank = 4, .height = 2, .width = 3, .channel = 1};
}

PictureAxes picture_axes(std::string_view op, const Shape& shape, ImageLayout layout) {
  if (layout == ImageLayout::Auto) {
    require(shape.rank() >= 2 && shape.rank() <= 4,
            "{}: the input {} has rank {}, but a picture has 2, 3 or 4", op, shape, shape.rank());
    if (shape.rank() == 2) return {};
    layout = shape.rank() == 3 ? ImageLayout::Hwc : ImageLayout::Nchw;
  }
  const PictureAxes axes = picture_axes(layout);
  require(axes.rank == shape.rank(), "{}: the layout {} has rank {}, but the input {} has rank {}", op,
          layout_name(layout), axes.rank, shape, shape.rank());
  return axes;
}

PictureAxes require_picture(std::string_view op, const Tensor& picture, std::initializer_list<int> channels) {
  require_real(op, picture);
  const Shape& shape = picture.shape();
  const bool fits = shape.rank() == 2 || (shape.rank() == 3 && std::ranges::count(channels, shape[2]) > 0);
  require(fits, "{}: the input {} is neither [H, W] nor [H, W, C] with C one of {}; reshape or transpose it",
          op, shape, to_string(Axes(channels)));
  require(shape.elements() > 0, "{}: the input {} has no pixel", op, shape);
  return picture_axes(op, shape, ImageLayout::Auto);
}

Tensor as_hwc(std::string_view op, const Tensor& x, ImageLayout layout) {
  const PictureAxes axes = picture_axes(op, x.shape(), layout);
  require(axes.rank < 4 || x.shape()[0] == 1, "{}: the input {} holds {} pictures; slice one out", op,
          x.shape(), x.shape()[0]);
  const Tensor one = axes.rank == 4 ? squeeze(x, {0}) : x;
  return axes.rank > 2 && axes.channel < axes.height ? transpose(one, {1, 2, 0}) : one;
}

Value pick(const Coord& which, std::span<const Value> values) {
  Value result = values.front();
  for (std::int64_t i = 1; i < std::ssize(values); ++i)
    result = select(equal(which, Coord(i)), values[i], result);
  return result;
}

Value saturate(const Value& x, float high) { return select(is_nan(x), 0.0F, clamp(x, 0.0F, high)); }

Value to_byte(const Value& x) { return floor(saturate(x, 255) + 0.5F); }

Value decode_srgb(const Value& stored) {
  const auto host = [](double x) { return x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4); };
  return glsl::call("srgb_to_linear({0})", host, stored);
}

Value encode_srgb(const Value& linear) {
  const auto host = [](double x) {
    return x <= 0.0031308 ? x * 12.92 : 1.055 * std::pow(x, 1 / 2.4) - 0.055;
  };
  return glsl::call("linear_to_srgb({0})", host, linear);
}

Value read_float(glsl::Invocation& in, int input, const glsl::Index& at) {
  return convert(in.read(input, at), glsl::Type::Float);
}

Coord fold(const Coord& at, std::int64_t size, Edge edge) {
  if (edge == Edge::Constant) return at;
  if (edge == Edge::Clamp) return clamp(at, 0, size - 1);
  if (edge == Edge::Wrap) return wrap(at, size);
  const Coord doubled = wrap(at, 2 * size);
  return choose(doubled < size, doubled, Coord(2 * size - 1) - doubled);
}

PixelWindow PixelWindow::checked(std::string_view op, const Tensor& x, ImageLayout layout, Edge edge,
                                 std::int64_t radius, std::int64_t limit) {
  require_real(op, x);
  require(radius >= 0, "{}: the radius is {}, but cannot be negative", op, radius);
  if (radius > limit) {
    fail(ErrorCode::LimitExceeded, "{}: the radius is {}, and the limit is {}; shrink the picture first", op,
         radius, limit);
  }
  return {picture_axes(op, x.shape(), layout), radius, edge};
}

Value PixelWindow::read(glsl::Invocation& in, glsl::Index at, const Coord& down, const Coord& right) const {
  Value exists = true;
  for (const auto& [axis, offset] : {std::pair(axes.height, down), std::pair(axes.width, right)}) {
    if (offset.is_constant() && offset.constant() == 0) continue;
    const std::int64_t size = in.input_shape(0)[axis];
    at[axis] = fold(at[axis] + offset, size, edge);
    if (edge == Edge::Constant) exists = exists && inside(at[axis], size);
  }
  const Value value = in.read(0, at);
  return select(exists, value, convert(0, value.type()));
}

Placement PixelWindow::place(const Signature& op, int input) const {
  Placement placement = in_place(op, input);
  for (const int side : {axes.height, axes.width}) {
    placement.axes[side].before = placement.axes[side].after = static_cast<double>(radius);
    if (edge == Edge::Wrap) placement.axes[side].obstacle = crops;
  }
  return placement;
}

Value round_to(const Value& x, DType dtype) {
  if (is_float(dtype)) return x;
  return dtype == DType::UInt8 ? to_byte(x) : floor(x + 0.5F);
}

int taps_of(Interpolation interpolation) { return std::max(1, 2 * static_cast<int>(interpolation)); }

Value filter_weight(Interpolation interpolation, const Value& distance, float a) {
  if (interpolation == Interpolation::Linear) return max(1.0F - distance, Value(0.0F));
  if (interpolation == Interpolation::Lanczos) return select(distance < 3.0F, lanczos(distance), 0.0F);
  return select(distance <= 1.0F, cubic_near(distance, a),
                select(distance < 2.0F, cubic_far(distance, a), 0.0F));
}

glsl::Values interpolation_weights(Interpolation interpolation, const Value& fraction, float a) {
  const Value rest = 1.0F - fraction;
  if (interpolation == Interpolation::Linear) return {rest, fraction};
  if (interpolation == Interpolation::Lanczos) {
    glsl::Values weights;
    Value total = 0.0F;
    for (int tap = -2; tap <= 3; ++tap) total = total + weights.emplace_back(lanczos(fraction - tap));
    const Value scale = 1.0F / total;
    for (Value& weight : weights) weight = weight * scale;
    return weights;
  }
  return {cubic_far(fraction + 1.0F, a), cubic_near(fraction, a), cubic_near(rest, a),
          cubic_far(rest + 1.0F, a)};
}

}  // namespace tessera::ops
