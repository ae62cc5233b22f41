#pragma once

// Functions of kernel values beyond those of glsl/value.hpp. Each is defined for every argument, in a shader
// through glsl/library/math.glsl and on the host through the C library.

#include "glsl/value.hpp"

namespace tessera::ops::math {

using glsl::Value;

// Of floats.
Value divide(const Value& a, const Value& b);
Value sqrt(const Value& x);
Value rsqrt(const Value& x);
Value cbrt(const Value& x);
Value expm1(const Value& x);
Value log(const Value& x);
Value log2(const Value& x);
Value log10(const Value& x);
Value log1p(const Value& x);
Value sin(const Value& x);
Value cos(const Value& x);
Value tan(const Value& x);
Value asin(const Value& x);
Value acos(const Value& x);
Value atan(const Value& x);
Value atan2(const Value& y, const Value& x);
Value sinh(const Value& x);
Value cosh(const Value& x);
Value tanh(const Value& x);
Value asinh(const Value& x);
Value acosh(const Value& x);
Value atanh(const Value& x);
Value erf(const Value& x);
Value gelu(const Value& x);
Value trunc(const Value& x);
Value round(const Value& x);

// Of floats or of integers, as the public ops of these names. `pow` takes no Long.
Value pow(const Value& base, const Value& exponent);
Value truncate_divide(const Value& a, const Value& b);
Value fmod(const Value& a, const Value& b);
Value floor_divide(const Value& a, const Value& b);
Value mod(const Value& a, const Value& b);
Value is_inf(const Value& x);
/// Neither is NaN. Comparisons need this, since compilers turn `!(a < b)` into `a >= b` and `a == a` into
/// true.
Value ordered(const Value& a, const Value& b);
/// In the order of sorting, where NaN is the largest.
Value exceeds(const Value& a, const Value& b);

// Of integers.
Value bitwise_and(const Value& a, const Value& b);
Value bitwise_or(const Value& a, const Value& b);
Value bitwise_xor(const Value& a, const Value& b);
Value left_shift(const Value& x, const Value& count);
Value right_shift(const Value& x, const Value& count);

/// An Int that orders as the Float does, and the Float that has such an Int.
Value order_key(const Value& real);
Value from_order_key(const Value& key);

/// The nearest Int to an integer, for an index whose range is yet to be checked.
Value saturated(const Value& integer);

/// Zero in the type of `like`.
inline Value zero_like(const Value& like) { return glsl::convert(0, like.type()); }

}  // namespace tessera::ops::math
