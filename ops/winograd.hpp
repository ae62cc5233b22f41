#pragma once

// Winograd's F(4, 3): four neighbouring outputs of a three-tap filter from six products instead of twelve.
// Each of the six is a transformed input times a transformed weight, and they can be summed over channels
// before the last step. The weights are scaled so that every factor is an integer, and integers stay exact.

#include <array>

#include "glsl/builder.hpp"

namespace tessera::ops::winograd {

using glsl::Value;

inline constexpr int taps = 3;
inline constexpr int outputs = 4;
inline constexpr int products = 6;
inline constexpr float weight_scale = 24;

inline std::array<Value, products> transform_inputs(const std::array<Value, products>& d) {
  const Value near_even = d[4] - d[2] * 4.0F;
  const Value near_odd = d[3] - d[1] * 4.0F;
  const Value far_even = d[4] - d[2];
  const Value far_odd = d[3] - d[1];
  return {d[0] * 4.0F + (d[4] - d[2] * 5.0F), near_even + near_odd,      near_even - near_odd,
          far_even + far_odd * 2.0F,          far_even - far_odd * 2.0F, d[1] * 4.0F + (d[5] - d[3] * 5.0F)};
}

inline std::array<Value, products> transform_weights(const std::array<Value, taps>& g) {
  const Value near = (g[0] + g[2]) * -4.0F;
  const Value far = g[0] + g[2] * 4.0F;
  return {g[0] * 6.0F,       near - g[1] * 4.0F, near + g[1] * 4.0F,
          far + g[1] * 2.0F, far - g[1] * 2.0F,  g[2] * weight_scale};
}

/// A multiple of 24 times the reciprocal rounds to the exact quotient. The zero that the driver cannot see
/// keeps it from fusing that rounding away.
inline Value unscaled(const Value& sum) {
  return glsl::expression(glsl::Type::Float, "intBitsToFloat(floatBitsToInt({0}) | {1})",
                          std::array{sum * (1 / weight_scale), sum.builder()->hidden(0)});
}

inline std::array<Value, outputs> transform_sums(std::span<const Value> m) {
  const Value near_even = m[1] + m[2];
  const Value near_odd = m[1] - m[2];
  const Value far_even = m[3] + m[4];
  const Value far_odd = m[3] - m[4];
  return {unscaled(m[0] + near_even + far_even), unscaled(near_odd + far_odd * 2.0F),
          unscaled(near_even + far_even * 4.0F), unscaled(near_odd + far_odd * 8.0F + m[5])};
}

}  // namespace tessera::ops::winograd
