#include <cmath>
#include <complex>
#include <numbers>

#include "tests/ops/reference/ops.hpp"

namespace tessera::reference {
namespace {

using Complex = std::complex<double>;
using Integer = std::int64_t;

Tensor each(const Tensor& x, DType dtype, const std::function<double(double)>& function) {
  return tabulate(x.shape, dtype, [&](const Sizes& at) { return function(x[at]); });
}

Tensor real_function(const Tensor& x, const std::function<double(double)>& function) {
  return each(x, floating(x.dtype), function);
}

Tensor each_pair(const Tensor& a, const Tensor& b, DType dtype,
                 const std::function<double(double, double)>& function) {
  return tabulate(broadcast(a.shape, b.shape), dtype, [&](const Sizes& at) {
    return function(a.values[a.broadcast_position(at)], b.values[b.broadcast_position(at)]);
  });
}

/// Integers go through 64 bits, since their products can pass what a double holds exactly.
Tensor integer_pair(const Tensor& a, const Tensor& b,
                    const std::function<Integer(Integer, Integer)>& function) {
  const DType dtype = promote(a, b);
  return each_pair(a, b, dtype, [&](double x, double y) {
    const Integer result = function(static_cast<Integer>(x), static_cast<Integer>(y));
    return static_cast<double>(dtype == DType::Int64 ? result : static_cast<std::int32_t>(result));
  });
}

Tensor arithmetic(const Tensor& a, const Tensor& b, const std::function<double(double, double)>& of_reals,
                  const std::function<Integer(Integer, Integer)>& of_integers) {
  return is_float(promote(a, b)) ? each_pair(a, b, promote(a, b), of_reals) : integer_pair(a, b, of_integers);
}

bool is_complex(const Tensor& a, const Tensor& b) { return promote(a, b) == DType::Complex64; }

Tensor complex_pair(const Tensor& a, const Tensor& b,
                    const std::function<Complex(Complex, Complex)>& function) {
  const auto element = [](const Tensor& x, const Sizes& at) {
    const std::int64_t position = x.broadcast_position(at);
    return Complex(x.values[position], x.imaginary.empty() ? 0 : x.imaginary[position]);
  };
  Tensor result(broadcast(a.shape, b.shape), DType::Complex64);
  for_each(result.shape, [&](const Sizes& at) {
    const Complex value = function(element(a, at), element(b, at));
    result.values[result.position(at)] = value.real();
    result.imaginary[result.position(at)] = value.imag();
  });
  return result;
}

/// For operators that mean the same for complex numbers, reals and integers.
template <class Operator>
Tensor ring(const Tensor& a, const Tensor& b) {
  return is_complex(a, b) ? complex_pair(a, b, Operator{}) : arithmetic(a, b, Operator{}, Operator{});
}

Integer floor_quotient(Integer a, Integer b) {
  return b == 0 ? 0 : static_cast<Integer>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

Integer integer_power(Integer base, Integer exponent) {
  if (exponent < 0) return std::abs(base) == 1 ? integer_power(base, -exponent) : 0;
  std::uint64_t result = 1;
  for (Integer i = 0; i < exponent; ++i) result *= static_cast<std::uint64_t>(base);
  return static_cast<Integer>(result);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double soft_plus(double x) { return x > 100 ? x : std::log1p(std::exp(x)); }

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  return dtype == x.dtype ? x : each(x, dtype, [](double v) { return v; });
}
Tensor complex(const Tensor& a, const Tensor& b) {
  return complex_pair(a, b, [](Complex x, Complex y) { return Complex(x.real(), y.real()); });
}
Tensor real(const Tensor& x) { return x.dtype == DType::Complex64 ? cast(x, DType::Float32) : x; }
Tensor imag(const Tensor& x) {
  Tensor result(x.shape, real(x).dtype);
  if (x.dtype == DType::Complex64) result.values = x.imaginary;
  return result;
}
Tensor conj(const Tensor& x) { return x.dtype == DType::Complex64 ? complex(real(x), negative(imag(x))) : x; }

Tensor add(const Tensor& a, const Tensor& b) { return ring<std::plus<>>(a, b); }
Tensor subtract(const Tensor& a, const Tensor& b) { return ring<std::minus<>>(a, b); }
Tensor multiply(const Tensor& a, const Tensor& b) { return ring<std::multiplies<>>(a, b); }
Tensor divide(const Tensor& a, const Tensor& b) {
  if (is_complex(a, b)) return complex_pair(a, b, std::divides<>{});
  return each_pair(a, b, floating(promote(a, b)), std::divides<>{});
}
Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return subtract(a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return multiply(a, b); }
Tensor operator/(const Tensor& a, const Tensor& b) { return divide(a, b); }
Tensor negative(const Tensor& x) { return x * -1; }
Tensor square(const Tensor& x) { return x * x; }
Tensor reciprocal(const Tensor& x) { return 1 / x; }
Tensor abs(const Tensor& x) {
  return each_pair(real(x), imag(x), real(x).dtype, [](double a, double b) { return std::hypot(a, b); });
}

Tensor floor_divide(const Tensor& a, const Tensor& b) {
  return arithmetic(a, b, [](double x, double y) { return std::floor(x / y); }, floor_quotient);
}
Tensor mod(const Tensor& a, const Tensor& b) {
  return arithmetic(
      a, b,
      [](double x, double y) {
        const double rest = std::fmod(x, y);
        return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
      },
      [](Integer x, Integer y) { return y == 0 ? 0 : x - floor_quotient(x, y) * y; });
}
Tensor truncate_divide(const Tensor& a, const Tensor& b) {
  return arithmetic(
      a, b, [](double x, double y) { return std::trunc(x / y); },
      [](Integer x, Integer y) { return y == 0 ? 0 : x / y; });
}
Tensor fmod(const Tensor& a, const Tensor& b) {
  return arithmetic(
      a, b, [](double x, double y) { return std::fmod(x, y); },
      [](Integer x, Integer y) { return y == 0 ? 0 : x % y; });
}
Tensor pow(const Tensor& a, const Tensor& b) {
  return arithmetic(a, b, [](double x, double y) { return std::pow(x, y); }, integer_power);
}
Tensor minimum(const Tensor& a, const Tensor& b) {
  return each_pair(a, b, promote(a, b), [](double x, double y) { return x < y || std::isnan(x) ? x : y; });
}
Tensor maximum(const Tensor& a, const Tensor& b) {
  return each_pair(a, b, promote(a, b), [](double x, double y) { return x > y || std::isnan(x) ? x : y; });
}
Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high) { return minimum(maximum(x, low), high); }
Tensor atan2(const Tensor& a, const Tensor& b) {
  return each_pair(a, b, floating(promote(a, b)), [](double y, double x) { return std::atan2(y, x); });
}

Tensor sign(const Tensor& x) {
  return each(x, x.dtype, [](double v) { return v == 0 || std::isnan(v) ? v : std::copysign(1.0, v); });
}
Tensor floor(const Tensor& x) {
  return each(x, x.dtype, [](double v) { return std::floor(v); });
}
Tensor ceil(const Tensor& x) {
  return each(x, x.dtype, [](double v) { return std::ceil(v); });
}
Tensor trunc(const Tensor& x) {
  return each(x, x.dtype, [](double v) { return std::trunc(v); });
}
Tensor round(const Tensor& x) {
  return each(x, x.dtype, [](double v) { return std::nearbyint(v); });
}

Tensor exp(const Tensor& x) { return real_function(x, ::expl); }
Tensor expm1(const Tensor& x) { return real_function(x, ::expm1l); }
Tensor log(const Tensor& x) { return real_function(x, ::logl); }
Tensor log2(const Tensor& x) { return real_function(x, ::log2l); }
Tensor log10(const Tensor& x) { return real_function(x, ::log10l); }
Tensor log1p(const Tensor& x) { return real_function(x, ::log1pl); }
Tensor sqrt(const Tensor& x) { return real_function(x, ::sqrtl); }
Tensor cbrt(const Tensor& x) { return real_function(x, ::cbrtl); }
Tensor sin(const Tensor& x) { return real_function(x, ::sinl); }
Tensor cos(const Tensor& x) { return real_function(x, ::cosl); }
Tensor tan(const Tensor& x) { return real_function(x, ::tanl); }
Tensor asin(const Tensor& x) { return real_function(x, ::asinl); }
Tensor acos(const Tensor& x) { return real_function(x, ::acosl); }
Tensor atan(const Tensor& x) { return real_function(x, ::atanl); }
Tensor sinh(const Tensor& x) { return real_function(x, ::sinhl); }
Tensor cosh(const Tensor& x) { return real_function(x, ::coshl); }
Tensor tanh(const Tensor& x) { return real_function(x, ::tanhl); }
Tensor asinh(const Tensor& x) { return real_function(x, ::asinhl); }
Tensor acosh(const Tensor& x) { return real_function(x, ::acoshl); }
Tensor atanh(const Tensor& x) { return real_function(x, ::atanhl); }
Tensor erf(const Tensor& x) { return real_function(x, ::erfl); }
Tensor rsqrt(const Tensor& x) {
  return real_function(x, [](double v) { return 1 / std::sqrt(v); });
}

Tensor equal(const Tensor& a, const Tensor& b) {
  if (is_complex(a, b)) return logical_and(equal(real(a), real(b)), equal(imag(a), imag(b)));
  return each_pair(a, b, DType::Boolean, std::equal_to<>{});
}
Tensor not_equal(const Tensor& a, const Tensor& b) { return logical_not(equal(a, b)); }
Tensor less(const Tensor& a, const Tensor& b) { return each_pair(a, b, DType::Boolean, std::less<>{}); }
Tensor less_equal(const Tensor& a, const Tensor& b) {
  return each_pair(a, b, DType::Boolean, std::less_equal<>{});
}
Tensor greater(const Tensor& a, const Tensor& b) { return each_pair(a, b, DType::Boolean, std::greater<>{}); }
Tensor greater_equal(const Tensor& a, const Tensor& b) {
  return each_pair(a, b, DType::Boolean, std::greater_equal<>{});
}
Tensor logical_and(const Tensor& a, const Tensor& b) {
  return each_pair(a, b, DType::Boolean, std::logical_and<>{});
}
Tensor logical_or(const Tensor& a, const Tensor& b) {
  return each_pair(a, b, DType::Boolean, std::logical_or<>{});
}
Tensor logical_xor(const Tensor& a, const Tensor& b) { return not_equal(logical_not(a), logical_not(b)); }
Tensor logical_not(const Tensor& x) { return equal(x, 0); }
Tensor is_nan(const Tensor& x) { return not_equal(x, x); }
Tensor is_inf(const Tensor& x) { return equal(abs(x), INFINITY); }
Tensor is_finite(const Tensor& x) { return less(abs(x), INFINITY); }

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  if (is_complex(if_true, if_false)) {
    return complex(where(condition, real(if_true), real(if_false)),
                   where(condition, imag(if_true), imag(if_false)));
  }
  const Sizes shape = broadcast(condition.shape, broadcast(if_true.shape, if_false.shape));
  return tabulate(shape, promote(if_true, if_false), [&](const Sizes& at) {
    const Tensor& chosen = condition.values[condition.broadcast_position(at)] != 0 ? if_true : if_false;
    return chosen.values[chosen.broadcast_position(at)];
  });
}

Tensor bitwise_and(const Tensor& a, const Tensor& b) { return integer_pair(a, b, std::bit_and<>{}); }
Tensor bitwise_or(const Tensor& a, const Tensor& b) { return integer_pair(a, b, std::bit_or<>{}); }
Tensor bitwise_xor(const Tensor& a, const Tensor& b) { return integer_pair(a, b, std::bit_xor<>{}); }
Tensor bitwise_not(const Tensor& x) { return x.dtype == DType::Boolean ? logical_not(x) : -1 - x; }
Tensor left_shift(const Tensor& a, const Tensor& b) {
  return integer_pair(a, b, [](Integer x, Integer n) { return n < 0 || n > 63 ? 0 : x << n; });
}
Tensor right_shift(const Tensor& a, const Tensor& b) {
  return integer_pair(a, b, [](Integer x, Integer n) { return x >> (n < 0 || n > 63 ? 63 : n); });
}

Tensor relu(const Tensor& x) { return maximum(x, 0); }
Tensor prelu(const Tensor& x, const Tensor& slope) { return where(less(x, 0), x * slope, x); }
Tensor leaky_relu(const Tensor& x, double slope) { return prelu(x, slope); }
Tensor elu(const Tensor& x, double alpha) { return selu(x, alpha, 1); }
Tensor selu(const Tensor& x, double alpha, double gamma) {
  return real_function(x, [=](double v) { return gamma * (v > 0 ? v : alpha * std::expm1(v)); });
}
Tensor celu(const Tensor& x, double alpha) {
  return real_function(x, [=](double v) { return v > 0 ? v : alpha * std::expm1(v / alpha); });
}
Tensor gelu(const Tensor& x) {
  return real_function(x, [](double v) { return v * (1 + std::erf(v / std::numbers::sqrt2)) / 2; });
}
Tensor gelu_tanh(const Tensor& x) {
  return real_function(x, [](double v) {
    return v * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v))) / 2;
  });
}
Tensor sigmoid(const Tensor& x) { return real_function(x, logistic); }
Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) { return clip(x * alpha + beta, 0, 1); }
Tensor hard_swish(const Tensor& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }
Tensor silu(const Tensor& x) {
  return real_function(x, [](double v) { return v * logistic(v); });
}
Tensor mish(const Tensor& x) {
  return real_function(x, [](double v) { return v * std::tanh(soft_plus(v)); });
}
Tensor softplus(const Tensor& x) { return real_function(x, soft_plus); }
Tensor softsign(const Tensor& x) {
  return real_function(x, [](double v) { return v / (1 + std::abs(v)); });
}

}  // namespace tessera::reference
