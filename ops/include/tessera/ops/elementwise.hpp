#pragma once

/// @file
/// Ops that work on each element by itself.
///
/// Operands broadcast by NumPy's rules, and their dtypes are promoted as `Operand` describes. At least one
/// must be a tensor. NaN passes through. Only the ops that say so take complex64.
///
/// @see operand.hpp for the rules that all ops share.

#include <tessera/ops/operand.hpp>

namespace tessera {

/// @name Conversion
/// @{

/// Converts to another dtype.
/// - To an integer: floats truncate, NaN becomes 0, and integers wrap.
/// - To bool: everything but 0 is true.
/// - To float16: values round to nearest even, and overflow to Inf.
/// - To complex64: any real value. For the way back, use `real`.
TESSERA_API Tensor cast(const Tensor& x, DType dtype);
/// Makes complex64 from its two parts.
TESSERA_API Tensor complex(const Operand& real, const Operand& imaginary);
/// The real part. A real tensor gives itself.
TESSERA_API Tensor real(const Tensor& x);
/// The imaginary part. A real tensor gives zeros.
TESSERA_API Tensor imag(const Tensor& x);
/// The complex conjugate. A real tensor gives itself.
TESSERA_API Tensor conj(const Tensor& x);

/// @}

/// @name Arithmetic
/// Integers wrap. An integer divided by 0 gives 0, and so does its remainder.
/// @{

/// `a + b`. Takes complex64.
TESSERA_API Tensor add(const Operand& a, const Operand& b);
/// `a - b`. Takes complex64.
TESSERA_API Tensor subtract(const Operand& a, const Operand& b);
/// `a * b`. Takes complex64.
TESSERA_API Tensor multiply(const Operand& a, const Operand& b);
/// `a / b`. Integers give float32. Takes complex64.
TESSERA_API Tensor divide(const Operand& a, const Operand& b);
/// `-x`. Takes complex64.
TESSERA_API Tensor negative(const Tensor& x);
/// The magnitude. Takes complex64.
TESSERA_API Tensor abs(const Tensor& x);

/// The quotient, rounded down.
TESSERA_API Tensor floor_divide(const Operand& a, const Operand& b);
/// The remainder of `floor_divide`, which has the sign of `b`.
TESSERA_API Tensor mod(const Operand& a, const Operand& b);
/// The quotient, rounded towards zero.
TESSERA_API Tensor truncate_divide(const Operand& a, const Operand& b);
/// The remainder of `truncate_divide`, which has the sign of `a`.
TESSERA_API Tensor fmod(const Operand& a, const Operand& b);
/// As C's `pow`. Integers give exact integers, truncated if the exponent is negative.
TESSERA_API Tensor pow(const Operand& base, const Operand& exponent);
TESSERA_API Tensor minimum(const Operand& a, const Operand& b);
TESSERA_API Tensor maximum(const Operand& a, const Operand& b);
/// `minimum(maximum(x, low), high)`.
TESSERA_API Tensor clip(const Tensor& x, const Operand& low, const Operand& high);
/// Blends linearly from `a`, where `t` is 0, to `b`, where it is 1. Both ends are exact. Integers give
/// float32.
TESSERA_API Tensor mix(const Operand& a, const Operand& b, const Operand& t);
/// `x * x`. Takes complex64.
TESSERA_API Tensor square(const Tensor& x);
/// `1 / x`. Takes complex64.
TESSERA_API Tensor reciprocal(const Tensor& x);
TESSERA_API Tensor sign(const Tensor& x);
TESSERA_API Tensor floor(const Tensor& x);
TESSERA_API Tensor ceil(const Tensor& x);
TESSERA_API Tensor trunc(const Tensor& x);
/// Rounds to the nearest integer. Ties go to the even one.
TESSERA_API Tensor round(const Tensor& x);

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
/// Points the handle `a` at a new tensor, as `-=`, `*=` and `/=` also do. Other handles to the old tensor see
/// no change.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = add(a, b); }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = subtract(a, b); }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = multiply(a, b); }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = divide(a, b); }

/// @}

/// @name Functions of real numbers
/// Integers and bools give float32.
/// @{

/// Takes complex64 too.
TESSERA_API Tensor exp(const Tensor& x);
TESSERA_API Tensor expm1(const Tensor& x);
TESSERA_API Tensor log(const Tensor& x);
TESSERA_API Tensor log2(const Tensor& x);
TESSERA_API Tensor log10(const Tensor& x);
TESSERA_API Tensor log1p(const Tensor& x);
TESSERA_API Tensor sqrt(const Tensor& x);
TESSERA_API Tensor rsqrt(const Tensor& x);
TESSERA_API Tensor cbrt(const Tensor& x);
TESSERA_API Tensor sin(const Tensor& x);
TESSERA_API Tensor cos(const Tensor& x);
TESSERA_API Tensor tan(const Tensor& x);
TESSERA_API Tensor asin(const Tensor& x);
TESSERA_API Tensor acos(const Tensor& x);
TESSERA_API Tensor atan(const Tensor& x);
TESSERA_API Tensor atan2(const Operand& y, const Operand& x);
TESSERA_API Tensor sinh(const Tensor& x);
TESSERA_API Tensor cosh(const Tensor& x);
TESSERA_API Tensor tanh(const Tensor& x);
TESSERA_API Tensor asinh(const Tensor& x);
TESSERA_API Tensor acosh(const Tensor& x);
TESSERA_API Tensor atanh(const Tensor& x);
TESSERA_API Tensor erf(const Tensor& x);

/// @}

/// @name Comparisons and logic
/// These give bool. There are no operators for them, since `if (a < b)` would test the handle. As a
/// condition, everything but 0 is true.
/// @{

/// Takes complex64 too.
TESSERA_API Tensor equal(const Operand& a, const Operand& b);
/// Takes complex64 too.
TESSERA_API Tensor not_equal(const Operand& a, const Operand& b);
TESSERA_API Tensor less(const Operand& a, const Operand& b);
TESSERA_API Tensor less_equal(const Operand& a, const Operand& b);
TESSERA_API Tensor greater(const Operand& a, const Operand& b);
TESSERA_API Tensor greater_equal(const Operand& a, const Operand& b);
TESSERA_API Tensor is_nan(const Tensor& x);
TESSERA_API Tensor is_inf(const Tensor& x);
TESSERA_API Tensor is_finite(const Tensor& x);
/// Whether both are true.
TESSERA_API Tensor logical_and(const Operand& a, const Operand& b);
TESSERA_API Tensor logical_or(const Operand& a, const Operand& b);
TESSERA_API Tensor logical_xor(const Operand& a, const Operand& b);
TESSERA_API Tensor logical_not(const Tensor& x);
/// Chooses between two values for each element. The other value never reaches the result, even if it is NaN.
/// Takes complex64.
TESSERA_API Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);

/// @}

/// @name Bits of integers and bools
/// @{

TESSERA_API Tensor bitwise_and(const Operand& a, const Operand& b);
TESSERA_API Tensor bitwise_or(const Operand& a, const Operand& b);
TESSERA_API Tensor bitwise_xor(const Operand& a, const Operand& b);
TESSERA_API Tensor bitwise_not(const Tensor& x);
/// Shifts bits up. A count that is negative or past the width shifts every bit out.
TESSERA_API Tensor left_shift(const Operand& x, const Operand& count);
/// Shifts bits down, and keeps the sign. A count that is negative or past the width shifts every bit out.
TESSERA_API Tensor right_shift(const Operand& x, const Operand& count);

/// @}

/// @name Activations
/// Integers give float32, except from `relu` and `prelu`.
/// @{

TESSERA_API Tensor relu(const Tensor& x);
TESSERA_API Tensor leaky_relu(const Tensor& x, float slope = 0.01f);
/// `slope` broadcasts like any operand: for [N, C, H, W] it is [C, 1, 1].
TESSERA_API Tensor prelu(const Tensor& x, const Operand& slope);
TESSERA_API Tensor elu(const Tensor& x, float alpha = 1);
/// `gamma * elu(x, alpha)`.
TESSERA_API Tensor selu(const Tensor& x, float alpha = 1.67326324f, float gamma = 1.05070099f);
TESSERA_API Tensor celu(const Tensor& x, float alpha = 1);
/// The exact form, by `erf`.
TESSERA_API Tensor gelu(const Tensor& x);
/// The usual approximation of `gelu`, by `tanh`.
TESSERA_API Tensor gelu_tanh(const Tensor& x);
TESSERA_API Tensor sigmoid(const Tensor& x);
/// `clip(alpha * x + beta, 0, 1)`. The defaults are ONNX's; PyTorch's `alpha` is 1/6.
TESSERA_API Tensor hard_sigmoid(const Tensor& x, float alpha = 0.2f, float beta = 0.5f);
TESSERA_API Tensor hard_swish(const Tensor& x);
TESSERA_API Tensor silu(const Tensor& x);
TESSERA_API Tensor mish(const Tensor& x);
TESSERA_API Tensor softplus(const Tensor& x);
TESSERA_API Tensor softsign(const Tensor& x);

/// @}

}  // namespace tessera
