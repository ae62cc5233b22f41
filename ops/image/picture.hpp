#pragma once

// What the ops on pictures share.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include <tessera/ops/image.hpp>
#include <tessera/ops/resample.hpp>

#include "ops/support/arguments.hpp"
#include "ops/support/entries.hpp"

namespace tessera::ops {

/// Which axes of a shape are a picture's. A batch axis, if there is one, is the first.
struct PictureAxes {
  int rank = 2;
  int height = 0;
  int width = 1;
  int channel = -1;  ///< -1 if there is none.

  [[nodiscard]] std::int64_t channels(const Shape& shape) const { return channel < 0 ? 1 : shape[channel]; }
  [[nodiscard]] glsl::Index index(const glsl::Coord& row, const glsl::Coord& column,
                                  const glsl::Coord& in_pixel) const;
};

/// `layout` is not `Auto`.
PictureAxes picture_axes(ImageLayout layout);
/// Refuses a shape whose rank does not suit the layout.
PictureAxes picture_axes(std::string_view op, const Shape& shape, ImageLayout layout);

/// Refuses all but a real [H, W] or [H, W, C] with a pixel, and with one of these channel counts.
PictureAxes require_picture(std::string_view op, const Tensor& picture, std::initializer_list<int> channels);

/// The one picture in `x`, in any layout, as [H, W] or [H, W, C].
Tensor as_hwc(std::string_view op, const Tensor& x, ImageLayout layout);

/// Runs `op(x, options)` through `mix_by_alpha`, for options that have an `alpha_axis`.
template <class Options, class Op>
Tensor with_alpha(const Tensor& x, Options options, const Op& op) {
  const int axis = *std::exchange(options.alpha_axis, std::nullopt);
  return mix_by_alpha(x, axis, [&](const Tensor& picture) { return op(picture, options); });
}

/// `values[which]`.
glsl::Value pick(const glsl::Coord& which, std::span<const glsl::Value> values);

/// Clamps to 0..`high`, and gives 0 for NaN.
glsl::Value saturate(const glsl::Value& x, float high);
/// The same for 0..255, and then rounds half up.
glsl::Value to_byte(const glsl::Value& x);

glsl::Value decode_srgb(const glsl::Value& stored);
glsl::Value encode_srgb(const glsl::Value& linear);

glsl::Value read_float(glsl::Invocation& in, int input, const glsl::Index& at);

/// The element that stands at `at` on an axis that is not empty. `Edge::Constant` leaves `at` as it is.
glsl::Coord fold(const glsl::Coord& at, std::int64_t size, Edge edge);

/// A filter's window, of `radius` pixels on each side of its centre.
struct PixelWindow {
  PictureAxes axes;
  std::int64_t radius = 0;
  Edge edge = Edge::Clamp;

  /// Refuses a complex picture, and a radius that is negative or past `limit`.
  static PixelWindow checked(std::string_view op, const Tensor& x, ImageLayout layout, Edge edge,
                             std::int64_t radius, std::int64_t limit);
  /// The element of input 0 that lies so many rows and columns from `at`.
  [[nodiscard]] glsl::Value read(glsl::Invocation& in, glsl::Index at, const glsl::Coord& down,
                                 const glsl::Coord& right) const;
  [[nodiscard]] Placement place(const Signature& op, int input) const;
};

/// An interpolated value as an element of `dtype`: integers round to nearest and saturate.
glsl::Value round_to(const glsl::Value& x, DType dtype);

/// How many elements along an axis an interpolation reads.
int taps_of(Interpolation interpolation);
/// The weight of an element at this distance, which is not negative. `a` is the coefficient of Keys' cubic.
glsl::Value filter_weight(Interpolation interpolation, const glsl::Value& distance, float a);
/// The weights of the elements around a point that lies `fraction` past the last one before it. They add up
/// to 1.
glsl::Values interpolation_weights(Interpolation interpolation, const glsl::Value& fraction,
                                   float a = -0.75F);

}  // namespace tessera::ops
