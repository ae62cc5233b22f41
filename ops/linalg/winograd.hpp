#pragma once

// Winograd's F(2, 3): two neighbouring outputs of a three-tap filter from four products instead of six. Each
// of the four is a transformed input times a transformed weight, and they can be summed over channels before
// the last step.
//
// Each output is made only of the inputs in its own window, and the only factor is a half, so integers stay
// exact. Larger forms save more products, but let one huge input spoil the outputs beside its windows.

#include <array>
#include <span>

#include "glsl/value.hpp"

namespace tessera::ops::winograd {

using glsl::Value;

inline constexpr int taps = 3;
inline constexpr int outputs = 2;
inline constexpr int products = 4;

inline std::array<Value, products> transform_inputs(const std::array<Value, products>& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

inline std::array<Value, products> transform_weights(const std::array<Value, taps>& g) {
  const Value outer = g[0] + g[2];
  return {g[0], (outer + g[1]) * 0.5F, (outer - g[1]) * 0.5F, g[2]};
}

inline std::array<Value, outputs> transform_sums(std::span<const Value> m) {
  return {m[0] + (m[1] + m[2]), (m[1] - m[2]) - m[3]};
}

}  // namespace tessera::ops::winograd
