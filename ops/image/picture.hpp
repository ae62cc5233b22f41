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

/// The stored value of white: 255 for integers, else 1.
inline float full_scale(DType dtype) { return is_integer(dtype) ? 255 : 1; }

/// Runs `op(x, options)` through `mix_by_alpha`, for options that have an `alpha_axis`.
template <class Options, class Op>
Tensor with_alpha(const Tensor& x, Options options, const Op& op) {
  const int axis = *std::exchange(options.alpha_axis, std::nullopt);
  return mix_by_alpha(x, axis, [&](const Tensor& picture) { return op(picture, options); });
}

inline std::optional<int> alpha_axis_in(Rest a) {
  return a.has("alpha_axis") ? std::optional(a.integer("alpha_axis")) : std::nullopt;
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

/// An interpolated value as an element of `dtype`: integers round to nearest and saturate.
glsl::Value round_to(const glsl::Value& x, DType dtype);

/// The weight of an element at this distance, which is not negative, in Keys' cubic with coefficient `a`.
glsl::Value cubic_weight(const glsl::Value& distance, float a);
/// The weights of the 2 or 4 elements around a point that lies `fraction` past the last one before it.
glsl::Values interpolation_weights(Interpolation interpolation, const glsl::Value& fraction, float a);

}  // namespace tessera::ops
