// Functions of real numbers.

#include <tessera/ops/elementwise.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using namespace ops;

Tensor exp(const Tensor& x) {
  if (!is_complex(x)) return elementwise({"exp", Domain::Reals, 8}, glsl::exp, x);
  const Tensor magnitude = exp(real(x));
  return complex(magnitude * cos(imag(x)), where(equal(imag(x), 0), 0, magnitude * sin(imag(x))));
}

Tensor expm1(const Tensor& x) { return elementwise({"expm1", Domain::Reals, 16}, math::expm1, x); }
Tensor log(const Tensor& x) { return elementwise({"log", Domain::Reals, 16}, math::log, x); }
Tensor log2(const Tensor& x) { return elementwise({"log2", Domain::Reals, 16}, math::log2, x); }
Tensor log10(const Tensor& x) { return elementwise({"log10", Domain::Reals, 16}, math::log10, x); }
Tensor log1p(const Tensor& x) { return elementwise({"log1p", Domain::Reals, 16}, math::log1p, x); }
Tensor sqrt(const Tensor& x) { return elementwise({"sqrt", Domain::Reals, 4}, math::sqrt, x); }
Tensor rsqrt(const Tensor& x) { return elementwise({"rsqrt", Domain::Reals, 4}, math::rsqrt, x); }
Tensor cbrt(const Tensor& x) { return elementwise({"cbrt", Domain::Reals, 24}, math::cbrt, x); }
Tensor sin(const Tensor& x) { return elementwise({"sin", Domain::Reals, 40}, math::sin, x); }
Tensor cos(const Tensor& x) { return elementwise({"cos", Domain::Reals, 40}, math::cos, x); }
Tensor tan(const Tensor& x) { return elementwise({"tan", Domain::Reals, 40}, math::tan, x); }
Tensor asin(const Tensor& x) { return elementwise({"asin", Domain::Reals, 32}, math::asin, x); }
Tensor acos(const Tensor& x) { return elementwise({"acos", Domain::Reals, 32}, math::acos, x); }
Tensor atan(const Tensor& x) { return elementwise({"atan", Domain::Reals, 24}, math::atan, x); }
Tensor sinh(const Tensor& x) { return elementwise({"sinh", Domain::Reals, 16}, math::sinh, x); }
Tensor cosh(const Tensor& x) { return elementwise({"cosh", Domain::Reals, 16}, math::cosh, x); }
Tensor tanh(const Tensor& x) { return elementwise({"tanh", Domain::Reals, 12}, math::tanh, x); }
Tensor asinh(const Tensor& x) { return elementwise({"asinh", Domain::Reals, 32}, math::asinh, x); }
Tensor acosh(const Tensor& x) { return elementwise({"acosh", Domain::Reals, 32}, math::acosh, x); }
Tensor atanh(const Tensor& x) { return elementwise({"atanh", Domain::Reals, 32}, math::atanh, x); }
Tensor erf(const Tensor& x) { return elementwise({"erf", Domain::Reals, 20}, math::erf, x); }
Tensor atan2(const Operand& y, const Operand& x) {
  return elementwise({"atan2", Domain::Reals, 24}, math::atan2, y, x);
}

OpEntries ops::function_entries() {
  return {
      unary<exp>("exp", "e to the x"),
      unary<expm1>("expm1", "exp(x) - 1, precise near 0"),
      unary<log>("log", "The natural logarithm"),
      unary<log2>("log2", "The logarithm to base 2"),
      unary<log10>("log10", "The logarithm to base 10"),
      unary<log1p>("log1p", "log(1 + x), precise near 0"),
      unary<sqrt>("sqrt", "The square root"),
      unary<rsqrt>("rsqrt", "1 / sqrt(x)"),
      unary<cbrt>("cbrt", "The cube root"),
      unary<sin>("sin", "The sine, of radians"),
      unary<cos>("cos", "The cosine, of radians"),
      unary<tan>("tan", "The tangent, of radians"),
      unary<asin>("asin", "The inverse sine"),
      unary<acos>("acos", "The inverse cosine"),
      unary<atan>("atan", "The inverse tangent"),
      binary<atan2>("atan2", "The angle of the point (other, x)"),
      unary<sinh>("sinh", "The hyperbolic sine"),
      unary<cosh>("cosh", "The hyperbolic cosine"),
      unary<tanh>("tanh", "The hyperbolic tangent"),
      unary<asinh>("asinh", "The inverse hyperbolic sine"),
      unary<acosh>("acosh", "The inverse hyperbolic cosine"),
      unary<atanh>("atanh", "The inverse hyperbolic tangent"),
      unary<erf>("erf", "The error function"),
  };
}

}  // namespace tessera
