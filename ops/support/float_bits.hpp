#pragma once

// A float and its 32 bits, in a shader or on the host.

#include <bit>

#include "glsl/value.hpp"

namespace tessera::ops {

inline glsl::Value bits_of(const glsl::Value& real) {
  if (real.is_constant()) return std::bit_cast<std::int32_t>(real.real());
  return expression(glsl::Type::Int, "floatBitsToInt({0})", {&real, 1});
}

inline glsl::Value from_bits(const glsl::Value& bits) {
  if (bits.is_constant()) return std::bit_cast<float>(static_cast<std::int32_t>(bits.integer()));
  return expression(glsl::Type::Float, "intBitsToFloat({0})", {&bits, 1});
}

}  // namespace tessera::ops
