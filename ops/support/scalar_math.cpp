#include "ops/support/scalar_math.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace tessera::ops::math {
namespace {

using glsl::call;
using glsl::call_integer;
using Integer = std::int64_t;
using Bits = std::uint64_t;

bool holds_float(const Value& x) { return x.type() == glsl::Type::Float; }

Integer host_quotient(Integer a, Integer b) {
  if (b == -1) return static_cast<Integer>(0 - static_cast<Bits>(a));  // The least integer wraps.
  return b == 0 ? 0 : a / b;
}

Integer host_pow(Integer base, Integer exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Bits product = 1;
  auto square = static_cast<Bits>(base);
  for (auto rest = static_cast<Bits>(exponent); rest != 0; rest /= 2) {
    if (rest % 2 == 1) product *= square;
    square *= square;
  }
  return static_cast<Integer>(product);
}

/// Whether rounding a quotient down differs from truncating it.
Value rounds_further(const Value& remainder, const Value& divisor) {
  return (remainder < 0 && divisor > 0) || (remainder > 0 && divisor < 0);
}

}  // namespace

Value divide(const Value& a, const Value& b) {
  return call("math_divide({0}, {1})", [](double x, double y) { return x / y; }, a, told_apart(a, b));
}
Value sqrt(const Value& x) { return call("math_sqrt({0})", std::sqrt, x); }
Value rsqrt(const Value& x) {
  return call("math_rsqrt({0})", [](double v) { return 1 / std::sqrt(v); }, x);
}
Value cbrt(const Value& x) { return call("math_cbrt({0})", std::cbrt, x); }
Value expm1(const Value& x) { return call("math_expm1({0})", std::expm1, x); }
Value log(const Value& x) { return call("math_log({0})", std::log, x); }
Value log2(const Value& x) { return call("math_log2({0})", std::log2, x); }
Value log10(const Value& x) { return call("(0.301029996 * math_log2({0}))", std::log10, x); }
Value log1p(const Value& x) { return call("math_log1p({0})", std::log1p, x); }
Value sin(const Value& x) { return call("math_sin_cos({0}).x", std::sin, x); }
Value cos(const Value& x) { return call("math_sin_cos({0}).y", std::cos, x); }
Value tan(const Value& x) { return call("math_tan({0})", std::tan, x); }
Value asin(const Value& x) { return call("math_asin({0})", std::asin, x); }
Value acos(const Value& x) { return call("math_acos({0})", std::acos, x); }
Value atan(const Value& x) { return call("math_atan2({0}, 1.0)", std::atan, x); }
Value atan2(const Value& y, const Value& x) { return call("math_atan2({0}, {1})", std::atan2, y, x); }
Value sinh(const Value& x) { return call("math_sinh({0})", std::sinh, x); }
Value cosh(const Value& x) { return call("math_cosh({0})", std::cosh, x); }
Value tanh(const Value& x) { return call("math_tanh({0})", std::tanh, x); }
Value asinh(const Value& x) { return call("math_asinh({0})", std::asinh, x); }
Value acosh(const Value& x) { return call("math_acosh({0})", std::acosh, x); }
Value atanh(const Value& x) { return call("math_atanh({0})", std::atanh, x); }
Value erf(const Value& x) { return call("math_erf({0})", std::erf, x); }
Value gelu(const Value& x) {
  return call("math_gelu({0})", [](double v) { return v * std::erfc(-v / std::numbers::sqrt2) / 2; }, x);
}
Value trunc(const Value& x) { return call("trunc({0})", std::trunc, x); }
Value round(const Value& x) { return call("round_to_even({0})", std::nearbyint, x); }

Value pow(const Value& base, const Value& exponent) {
  if (holds_float(base)) return call("math_pow({0}, {1})", std::pow, base, exponent);
  return call_integer("math_integer_pow({0}, {1})", {}, host_pow, base, exponent);
}

Value truncate_divide(const Value& a, const Value& b) {
  if (!holds_float(a))
    return call_integer("math_quotient({0}, {1})", "long_quotient({0}, {1})", host_quotient, a, b);
  // A shader's division is inexact, so trunc(41.0 / 41.0) can be 0. Without its remainder, `a` divides
  // evenly.
  const Value remainder = fmod(a, b);
  return select(is_nan(remainder), a / b, round((a - remainder) / b));
}

Value fmod(const Value& a, const Value& b) {
  if (holds_float(a)) return call("math_fmod({0}, {1})", std::fmod, a, b);
  return select(equal(b, 0), 0, a - truncate_divide(a, b) * b);
}

Value floor_divide(const Value& a, const Value& b) {
  const Value truncated = truncate_divide(a, b);
  return select(rounds_further(fmod(a, b), b), truncated - 1, truncated);
}

Value mod(const Value& a, const Value& b) {
  const Value remainder = fmod(a, b);
  return select(rounds_further(remainder, b), remainder + b, remainder);
}

Value is_inf(const Value& x) {
  if (!holds_float(x)) return false;
  if (x.is_constant()) return std::isinf(x.real());
  return glsl::expression(glsl::Type::Bool, "is_inf_bits({0})", std::span(&x, 1));
}

namespace {

/// Turns a float's sign and magnitude into two's complement, and back.
Value reflected_if_negative(const Value& bits) {
  return select(bits < 0, bitwise_xor(bits, std::numeric_limits<std::int32_t>::max()), bits);
}

}  // namespace

Value order_key(const Value& real) {
  return reflected_if_negative(
      real.is_constant() ? Value(std::bit_cast<std::int32_t>(real.real()))
                         : glsl::expression(glsl::Type::Int, "floatBitsToInt({0})", std::span(&real, 1)));
}

Value from_order_key(const Value& key) {
  const Value bits = reflected_if_negative(key);
  if (bits.is_constant()) return std::bit_cast<float>(static_cast<std::int32_t>(bits.integer()));
  return glsl::expression(glsl::Type::Float, "intBitsToFloat({0})", std::span(&bits, 1));
}

Value exceeds(const Value& a, const Value& b) { return !is_nan(b) && (is_nan(a) || a > b); }

Value saturated(const Value& integer) {
  using Limits = std::numeric_limits<std::int32_t>;
  const Value low = convert(integer, glsl::Type::Int);
  if (integer.type() != glsl::Type::Long) return low;
  return select(equal(low, integer), low, select(integer < 0, Limits::min(), Limits::max()));
}

Value ordered(const Value& a, const Value& b) { return !(is_nan(a) || is_nan(b)); }

Value bitwise_and(const Value& a, const Value& b) {
  return call_integer("({0} & {1})", "({0} & {1})", [](Integer x, Integer y) { return x & y; }, a, b);
}

Value bitwise_or(const Value& a, const Value& b) {
  return call_integer("({0} | {1})", "({0} | {1})", [](Integer x, Integer y) { return x | y; }, a, b);
}

Value bitwise_xor(const Value& a, const Value& b) {
  return call_integer("({0} ^ {1})", "({0} ^ {1})", [](Integer x, Integer y) { return x ^ y; }, a, b);
}

Value left_shift(const Value& x, const Value& count) {
  const auto host = [](Integer v, Integer n) -> Integer { return static_cast<Bits>(n) > 63 ? 0 : v << n; };
  return call_integer("math_left_shift({0}, {1})", "long_left_shift({0}, {1})", host, x, count);
}

Value right_shift(const Value& x, const Value& count) {
  const auto host = [](Integer v, Integer n) { return v >> std::min<Bits>(n, 63); };
  return call_integer("math_right_shift({0}, {1})", "long_right_shift({0}, {1})", host, x, count);
}

}  // namespace tessera::ops::math
