#pragma once

// Winograd's F(4, 3): four neighbouring outputs of a three-tap filter from six products instead of twelve.
// Each of the six is a transformed input times a transformed weight, and they can be summed over channels
// before the last step.

#include <array>

#include "glsl/value.hpp"

namespace tessera::ops::winograd {

using glsl::Value;

inline constexpr int taps = 3;
inline constexpr int outputs = 4;
inline constexpr int products = 6;

inline std::array<Value, products> transform_inputs(const std::array<Value, products>& d) {
  const Value near_even = d[4] - d[2] * 4.0F;
  const Value near_odd = d[3] - d[1] * 4.0F;
  const Value far_even = d[4] - d[2];
  const Value far_odd = d[3] - d[1];
  return {d[0] * 4.0F + (d[4] - d[2] * 5.0F), near_even + near_odd,      near_even - near_odd,
          far_even + far_odd * 2.0F,          far_even - far_odd * 2.0F, d[1] * 4.0F + (d[5] - d[3] * 5.0F)};
}

inline std::array<Value, products> transform_weights(const std::array<Value, taps>& g) {
  const Value near = (g[0] + g[2]) * (-1.0F / 6);
  const Value far = g[0] * (1.0F / 24) + g[2] * (1.0F / 6);
  return {g[0] * 0.25F,
          near - g[1] * (1.0F / 6),
          near + g[1] * (1.0F / 6),
          far + g[1] * (1.0F / 12),
          far - g[1] * (1.0F / 12),
          g[2]};
}

inline std::array<Value, outputs> transform_sums(std::span<const Value> m) {
  const Value near_even = m[1] + m[2];
  const Value near_odd = m[1] - m[2];
  const Value far_even = m[3] + m[4];
  const Value far_odd = m[3] - m[4];
  return {m[0] + near_even + far_even, near_odd + far_odd * 2.0F, near_even + far_even * 4.0F,
          near_odd + far_odd * 8.0F + m[5]};
}

}  // namespace tessera::ops::winograd
