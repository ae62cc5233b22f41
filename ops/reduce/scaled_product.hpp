#pragma once

#include "ops/support/float_bits.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera::ops {

/// A product of floats as `fraction` times 2 to the `exponent`. Parts of a product are made side by side, and
/// in plain floats one could overflow though the whole does not: 300 factorial times 0 would be NaN.
struct ScaledProduct {
  glsl::Value fraction = 1.0F;
  glsl::Value exponent = 0;

  /// Either fraction may be any float.
  ScaledProduct operator*(const ScaledProduct& other) const {
    const ScaledProduct a = normalised();
    const ScaledProduct b = other.normalised();
    return {a.fraction * b.fraction, clamp(a.exponent + b.exponent, -farthest, farthest)};
  }

  [[nodiscard]] glsl::Value value() const {
    const ScaledProduct whole = normalised();
    const glsl::Value field = whole.exponent + bias;
    const glsl::Value sign = math::bitwise_and(bits_of(fraction), INT32_MIN);
    const glsl::Value bits =
        select(field >= special_field, sign + special_field * unit,
               select(field < 1, sign, bits_of(whole.fraction) + clamp(whole.exponent, -bias, bias) * unit));
    return select(is_normal(), from_bits(bits), fraction);
  }

 private:
  static constexpr int unit = 1 << 23;  ///< Of a float's exponent field.
  static constexpr int bias = 127;
  static constexpr int special_field = 255;
  static constexpr int farthest = 1 << 29;

  [[nodiscard]] glsl::Value own_field() const {
    return math::bitwise_and(math::right_shift(bits_of(fraction), 23), special_field);
  }
  [[nodiscard]] glsl::Value is_normal() const { return own_field() > 0 && own_field() < special_field; }

  /// With a fraction from 1 to 2. Zeros, Inf and NaN stay as they are.
  [[nodiscard]] ScaledProduct normalised() const {
    const glsl::Value shift = select(is_normal(), own_field() - bias, 0);
    return {from_bits(bits_of(fraction) - shift * unit), exponent + shift};
  }
};

}  // namespace tessera::ops
