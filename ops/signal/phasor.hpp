#pragma once

// Complex numbers in kernels, and the roots of unity.

#include <cstdint>
#include <numbers>
#include <string_view>

#include "glsl/kernel.hpp"
#include "tex_util/require.hpp"

namespace tessera::ops {

/// Up to here, the angles of a transform or a window are exact in 32-bit integers, with sums that wrap.
inline constexpr std::int64_t max_signal_length = std::int64_t{1} << 28;

inline void check_signal_length(std::string_view op, std::int64_t length, std::int64_t least) {
  require(length >= least, "{}: the length is {}, and must be {} at least", op, length, least);
  if (length > max_signal_length)
    fail(ErrorCode::LimitExceeded, "{}: the length {} passes the limit of {}", op, length, max_signal_length);
}

struct Phasor {
  glsl::Value real;
  glsl::Value imaginary;

  [[nodiscard]] Phasor conjugate_if(bool wanted) const { return {real, wanted ? -imaginary : imaginary}; }
  [[nodiscard]] Phasor zero_unless(const glsl::Value& kept) const {
    return {select(kept, real, 0.0F), select(kept, imaginary, 0.0F)};
  }
  Phasor operator+(const Phasor& other) const { return {real + other.real, imaginary + other.imaginary}; }
  Phasor operator-(const Phasor& other) const { return {real - other.real, imaginary - other.imaginary}; }
  Phasor operator*(const Phasor& other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
};

/// exp(2 pi i k / period), for k from 0 to four periods. The nearest quarter turn is taken off in
/// integers, so the error does not grow with the angle, and 1, i, -1 and -i are exact.
inline Phasor root_of_unity(glsl::Invocation& in, const glsl::Coord& k, std::int64_t period) {
  const double quarter = static_cast<double>(period) / 4;
  const glsl::Coord quarters =
      to_coord(convert(to_value(k) * in.ratio(1 / quarter) + 0.5F, glsl::Type::Int), {0, 16});
  const glsl::Value x = to_value(k * 4 - quarters * period) * in.ratio(std::numbers::pi / 8 / quarter);
  const glsl::Value x2 = x * x;
  const glsl::Value sine =
      x - x * x2 * (1.0 / 6 - x2 * (1.0 / 120 - x2 * (1.0 / 5040 - x2 * (1.0 / 362880))));
  const glsl::Value cosine =
      1.0 - x2 * (0.5 - x2 * (1.0 / 24 - x2 * (1.0 / 720 - x2 * (1.0 / 40320 - x2 * (1.0 / 3628800)))));
  const glsl::Value is_even = quarters % 2 < 1;
  const glsl::Value sign = select(quarters % 4 < 2, 1.0F, -1.0F);
  return {sign * select(is_even, cosine, -sine), sign * select(is_even, sine, cosine)};
}

}  // namespace tessera::ops
