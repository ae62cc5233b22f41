#pragma once

// Operands broadcast by NumPy's rules and are promoted as `Operand` says; one at least is a tensor. NaN
// passes through. Only the ops that say so take complex64.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <tessera/ops/operand.hpp>

namespace tessera {

// ---- Conversion.

/// To an integer, floats truncate and NaN is 0; integers wrap. To bool, all but 0 is true. To float16, values
/// round to nearest even and overflow to Inf. Real values can become complex; for the way back use `real`.
TESSERA_API Tensor cast(const Tensor& x, DType dtype);
TESSERA_API Tensor complex(const Operand& real, const Operand& imaginary);
/// Of a real tensor, these three give itself, zeros and itself.
TESSERA_API Tensor real(const Tensor& x);
TESSERA_API Tensor imag(const Tensor& x);
TESSERA_API Tensor conj(const Tensor& x);

// ---- Arithmetic. Integers wrap. An integer divided by 0 gives 0, and so does its remainder.

/// These six take complex64.
TESSERA_API Tensor add(const Operand& a, const Operand& b);
TESSERA_API Tensor subtract(const Operand& a, const Operand& b);
TESSERA_API Tensor multiply(const Operand& a, const Operand& b);
/// Integers give float32.
TESSERA_API Tensor divide(const Operand& a, const Operand& b);
TESSERA_API Tensor negative(const Tensor& x);
TESSERA_API Tensor abs(const Tensor& x);

/// The quotient rounded down, and the remainder that goes with it, which has the sign of `b`.
TESSERA_API Tensor floor_divide(const Operand& a, const Operand& b);
TESSERA_API Tensor mod(const Operand& a, const Operand& b);
/// The quotient rounded towards zero, and the remainder that goes with it, which has the sign of `a`.
TESSERA_API Tensor truncate_divide(const Operand& a, const Operand& b);
TESSERA_API Tensor fmod(const Operand& a, const Operand& b);
/// As C's `pow`. Integers give exact integers, truncated if the exponent is negative.
TESSERA_API Tensor pow(const Operand& base, const Operand& exponent);
TESSERA_API Tensor minimum(const Operand& a, const Operand& b);
TESSERA_API Tensor maximum(const Operand& a, const Operand& b);
/// `minimum(maximum(x, low), high)`.
TESSERA_API Tensor clip(const Tensor& x, const Operand& low, const Operand& high);
/// From `a` where `t` is 0 to `b` where it is 1, and exactly those there. Integers give float32.
TESSERA_API Tensor mix(const Operand& a, const Operand& b, const Operand& t);
/// These two take complex64.
TESSERA_API Tensor square(const Tensor& x);
TESSERA_API Tensor reciprocal(const Tensor& x);
TESSERA_API Tensor sign(const Tensor& x);
TESSERA_API Tensor floor(const Tensor& x);
TESSERA_API Tensor ceil(const Tensor& x);
TESSERA_API Tensor trunc(const Tensor& x);
/// Halves go to the even neighbour.
TESSERA_API Tensor round(const Tensor& x);

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
/// These point the handle at a new tensor. Other handles to the old one see no change.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = add(a, b); }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = subtract(a, b); }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = multiply(a, b); }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = divide(a, b); }

// ---- Functions of real numbers. Integers and bools give float32.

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

// ---- Comparisons and logic, which give bool. They have no operators: `if (a < b)` would test the handle.

/// These two take complex64.
TESSERA_API Tensor equal(const Operand& a, const Operand& b);
TESSERA_API Tensor not_equal(const Operand& a, const Operand& b);
TESSERA_API Tensor less(const Operand& a, const Operand& b);
TESSERA_API Tensor less_equal(const Operand& a, const Operand& b);
TESSERA_API Tensor greater(const Operand& a, const Operand& b);
TESSERA_API Tensor greater_equal(const Operand& a, const Operand& b);
TESSERA_API Tensor is_nan(const Tensor& x);
TESSERA_API Tensor is_inf(const Tensor& x);
TESSERA_API Tensor is_finite(const Tensor& x);
/// Here and in `where`, all but 0 is true.
TESSERA_API Tensor logical_and(const Operand& a, const Operand& b);
TESSERA_API Tensor logical_or(const Operand& a, const Operand& b);
TESSERA_API Tensor logical_xor(const Operand& a, const Operand& b);
TESSERA_API Tensor logical_not(const Tensor& x);
/// Nothing of the value that is not chosen reaches the result, not even NaN. Takes complex64.
TESSERA_API Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);

// ---- Bits of integers and bools.

TESSERA_API Tensor bitwise_and(const Operand& a, const Operand& b);
TESSERA_API Tensor bitwise_or(const Operand& a, const Operand& b);
TESSERA_API Tensor bitwise_xor(const Operand& a, const Operand& b);
TESSERA_API Tensor bitwise_not(const Tensor& x);
/// A count that is negative or past the width shifts every bit out. A right shift keeps the sign.
TESSERA_API Tensor left_shift(const Operand& x, const Operand& count);
TESSERA_API Tensor right_shift(const Operand& x, const Operand& count);

// ---- Activations. Integers give float32, except from `relu` and `prelu`.

TESSERA_API Tensor relu(const Tensor& x);
TESSERA_API Tensor leaky_relu(const Tensor& x, float slope = 0.01f);
/// `slope` broadcasts like any operand: for [N, C, H, W] it is [C, 1, 1].
TESSERA_API Tensor prelu(const Tensor& x, const Operand& slope);
TESSERA_API Tensor elu(const Tensor& x, float alpha = 1);
/// `gamma * elu(x, alpha)`.
TESSERA_API Tensor selu(const Tensor& x, float alpha = 1.67326324f, float gamma = 1.05070099f);
TESSERA_API Tensor celu(const Tensor& x, float alpha = 1);
/// By `erf`, and by the usual approximation with `tanh`.
TESSERA_API Tensor gelu(const Tensor& x);
TESSERA_API Tensor gelu_tanh(const Tensor& x);
TESSERA_API Tensor sigmoid(const Tensor& x);
/// `clip(alpha * x + beta, 0, 1)`. The defaults are ONNX's; PyTorch's `alpha` is 1/6.
TESSERA_API Tensor hard_sigmoid(const Tensor& x, float alpha = 0.2f, float beta = 0.5f);
TESSERA_API Tensor hard_swish(const Tensor& x);
TESSERA_API Tensor silu(const Tensor& x);
TESSERA_API Tensor mish(const Tensor& x);
TESSERA_API Tensor softplus(const Tensor& x);
TESSERA_API Tensor softsign(const Tensor& x);

}  // namespace tessera
