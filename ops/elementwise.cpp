#include "ops/elementwise.hpp"

#include <algorithm>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/scalar_math.hpp"

namespace tessera {

using glsl::Value;
using namespace ops;

namespace {

DType argument_dtype(const Elementwise& op, std::span<const Operand> operands) {
  const DType promoted = promote(operands);
  require(promoted != DType::Complex64 || op.domain == Domain::Parts,
          "{}: an input is complex64; take its real, imag or abs first", op.name);
  require(!is_float(promoted) || op.domain != Domain::Bits,
          "{}: the inputs must be integers or bools, not {}; cast them", op.name, promoted);
  if (op.domain == Domain::Logic) return DType::Boolean;
  return op.domain == Domain::Reals ? float_dtype(promoted) : promoted;
}

DType number_dtype(Domain domain, DType arguments, const Operand& operand) {
  // A uint8 can be compared with 300. A float16 equals the number that it was rounded from.
  if (domain != Domain::Comparison) return arguments == DType::Float16 ? DType::Float32 : arguments;
  if (!is_integer(arguments) || !operand.is_number()) return arguments;
  return fits(operand.number().integer(), DType::Int32) ? DType::Int32 : DType::Int64;
}

/// Checks that the operands broadcast and share an engine, and returns their shape and that engine.
std::pair<Shape, Engine> common_ground(std::string_view op, std::span<const Operand> operands) {
  std::vector<Tensor> tensors;
  Shape shape;
  for (const Operand& operand : operands) {
    if (operand.is_number()) continue;
    tensors.push_back(operand.tensor());
    shape = broadcast_shapes(op, shape, operand.tensor().shape());
  }
  require(!tensors.empty(), "{}: every operand is a number; one must be a tensor", op);
  require_same_engine(op, tensors);
  return {shape, tensors.front().engine()};
}

Tensor to_tensor(std::string_view op, const Engine& engine, const Operand& operand, DType number_dtype) {
  if (operand.is_number()) return scalar_tensor(op, engine, operand.number(), number_dtype);
  return number_dtype == DType::Complex64 ? cast(operand.tensor(), number_dtype) : operand.tensor();
}

Operand real_of(const Operand& z) { return is_complex(z) ? real(z.tensor()) : z; }
Operand imag_of(const Operand& z) { return is_complex(z) ? imag(z.tensor()) : Operand(0); }

Tensor complex_multiply(const Operand& x, const Operand& y) {
  const Elementwise op{"multiply", Domain::Reals, 2};
  return complex(elementwise(
                     op, [](auto& a, auto& b, auto& c, auto& d) { return a * c - b * d; }, real_of(x),
                     imag_of(x), real_of(y), imag_of(y)),
                 elementwise(
                     op, [](auto& a, auto& b, auto& c, auto& d) { return a * d + b * c; }, real_of(x),
                     imag_of(x), real_of(y), imag_of(y)));
}

/// The real part of (a + bi) / (c + di), scaled so that the squares cannot overflow.
Value real_quotient(const Value& a, const Value& b, const Value& c, const Value& d) {
  const Value scale = max(abs(c), abs(d));
  const Value x = c / scale;
  const Value y = d / scale;
  return select(equal(scale, 0), a, (a * x + b * y) / (x * x + y * y)) / scale;
}

Tensor complex_divide(const Operand& x, const Operand& y) {
  const Elementwise op{"divide", Domain::Reals, 12};
  const auto imaginary_quotient = [](auto& a, auto& b, auto& c, auto& d) {
    return real_quotient(b, -a, c, d);
  };
  return complex(elementwise(op, real_quotient, real_of(x), imag_of(x), real_of(y), imag_of(y)),
                 elementwise(op, imaginary_quotient, real_of(x), imag_of(x), real_of(y), imag_of(y)));
}

Value hypotenuse(const Value& a, const Value& b) {
  const Value longer = max(abs(a), abs(b));
  const Value ratio = min(abs(a), abs(b)) / longer;
  return select(equal(longer, 0) || math::is_inf(longer), longer, longer * sqrt(1 + ratio * ratio));
}

Value same(const Value& a, const Value& b) { return equal(a, b) && math::ordered(a, b); }
Value below(const Value& a, const Value& b) { return a < b && math::ordered(a, b); }
Value at_most(const Value& a, const Value& b) { return a <= b && math::ordered(a, b); }

Tensor equality(std::string_view name, const Operand& a, const Operand& b) {
  const Elementwise op{name, Domain::Comparison};
  if (!is_complex(a) && !is_complex(b)) return elementwise(op, same, a, b);
  return logical_and(elementwise(op, same, real_of(a), real_of(b)),
                     elementwise(op, same, imag_of(a), imag_of(b)));
}

/// Square-and-multiply. Written out it would be too long, so it is a loop, and a pass of its own.
Tensor long_power(const Operand& base, const Operand& exponent) {
  constexpr int exponent_bits = 63;
  const auto function = [](glsl::Invocation& in, const glsl::Block& block) {
    glsl::Values powers;
    for (const glsl::Index& at : block.elements) {
      const Value x = convert(read_broadcast(in, 0, at), glsl::Type::Long);
      const Value n = convert(read_broadcast(in, 1, at), glsl::Type::Long);
      glsl::Values state{Value(glsl::Type::Long, 1), x, n};
      in.loop({0, exponent_bits}, state, [&](const glsl::Coord&) {
        state = {select(math::bitwise_and(state[2], 1), state[0] * state[1], state[0]), state[1] * state[1],
                 math::right_shift(state[2], 1)};
      });
      powers.push_back(select(n < 0 && !equal(abs(x), 1), 0, state[0]));
    }
    return powers;
  };
  const Operands operands = resolve({"pow"}, std::array{base, exponent});
  return graph::apply(glsl::block_kernel("pow", {}, function), operands.tensors, operands.shape,
                      DType::Int64);
}

/// Integers are whole already.
Tensor rounding(std::string_view name, Value (*function)(const Value&), const Tensor& x) {
  require_real(name, x);
  return is_float(x.dtype()) ? elementwise({name}, function, x) : x;
}

}  // namespace

bool ops::is_complex(const Operand& operand) {
  return !operand.is_number() && operand.tensor().dtype() == DType::Complex64;
}

Operands ops::resolve(const Elementwise& op, std::span<const Operand> operands) {
  const auto [shape, engine] = common_ground(op.name, operands);
  const DType dtype = argument_dtype(op, operands);
  Operands resolved{.shape = shape, .result = op.domain == Domain::Comparison ? DType::Boolean : dtype};
  if (op.domain == Domain::Logic) {
    resolved.type = glsl::Type::Bool;
  } else if (float_dtype(dtype) != dtype) {
    resolved.type = glsl::Type::Int;
  }
  for (const Operand& operand : operands) {
    resolved.tensors.push_back(to_tensor(op.name, engine, operand, number_dtype(op.domain, dtype, operand)));
    if (resolved.type == glsl::Type::Int && resolved.tensors.back().dtype() == DType::Int64)
      resolved.type = glsl::Type::Long;
  }
  return resolved;
}

// ---- Conversion.

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (dtype == DType::Complex64) return complex(x, 0);
  require_real("cast", x);
  const auto map = [dtype](glsl::Invocation& in, const glsl::Index& at) {
    return narrow(in.read(0, at), dtype);
  };
  return graph::apply(glsl::map_kernel("cast", {.elementwise = true, .keeps_range = true}, map), {x},
                      x.shape(), dtype);
}

Tensor complex(const Operand& real, const Operand& imaginary) {
  const Operands parts = resolve({"complex", Domain::Reals}, std::array{real, imaginary});
  const auto part = [&](const Tensor& x) { return broadcast_to(cast(x, DType::Float32), parts.shape); };
  return graph::pair_complex(part(parts.tensors[0]), part(parts.tensors[1]));
}

Tensor real(const Tensor& x) { return is_complex(x) ? graph::real_part(x) : x; }
Tensor imag(const Tensor& x) {
  return is_complex(x) ? graph::imaginary_part(x) : zeros(x.engine(), x.shape(), x.dtype());
}
Tensor conj(const Tensor& x) { return is_complex(x) ? complex(real(x), -imag(x)) : x; }

// ---- Arithmetic.

Tensor add(const Operand& a, const Operand& b) {
  return elementwise({"add", Domain::Parts}, [](auto& x, auto& y) { return x + y; }, a, b);
}

Tensor subtract(const Operand& a, const Operand& b) {
  Tensor difference = elementwise({"subtract", Domain::Parts}, [](auto& x, auto& y) { return x - y; }, a, b);
  require(difference.dtype() != DType::Boolean,
          "subtract: both inputs are bool; use logical_xor, or cast one");
  return difference;
}

Tensor multiply(const Operand& a, const Operand& b) {
  if (is_complex(a) || is_complex(b)) return complex_multiply(a, b);
  return elementwise({"multiply"}, [](auto& x, auto& y) { return x * y; }, a, b);
}

Tensor divide(const Operand& a, const Operand& b) {
  if (is_complex(a) || is_complex(b)) return complex_divide(a, b);
  return elementwise({"divide", Domain::Reals, 2}, math::divide, a, b);
}

Tensor negative(const Tensor& x) {
  require(x.dtype() != DType::Boolean, "negative: the input {} is bool; use logical_not, or cast it",
          x.shape());
  return elementwise({"negative", Domain::Parts}, [](auto& v) { return -v; }, x);
}

Tensor abs(const Tensor& x) {
  if (is_complex(x)) return elementwise({"abs", Domain::Reals, 12}, hypotenuse, real(x), imag(x));
  return elementwise({"abs"}, glsl::abs, x);
}

Tensor floor_divide(const Operand& a, const Operand& b) {
  return elementwise({"floor_divide", Domain::Numbers, 48}, math::floor_divide, a, b);
}
Tensor mod(const Operand& a, const Operand& b) {
  return elementwise({"mod", Domain::Numbers, 48}, math::mod, a, b);
}
Tensor truncate_divide(const Operand& a, const Operand& b) {
  return elementwise({"truncate_divide", Domain::Numbers, 48}, math::truncate_divide, a, b);
}
Tensor fmod(const Operand& a, const Operand& b) {
  return elementwise({"fmod", Domain::Numbers, 48}, math::fmod, a, b);
}
Tensor pow(const Operand& base, const Operand& exponent) {
  if (promote(std::array{base, exponent}) == DType::Int64) return long_power(base, exponent);
  return elementwise({"pow", Domain::Numbers, 40}, math::pow, base, exponent);
}
Tensor minimum(const Operand& a, const Operand& b) {
  return elementwise({"minimum"}, [](auto& x, auto& y) { return min(x, y); }, a, b);
}
Tensor maximum(const Operand& a, const Operand& b) {
  return elementwise({"maximum"}, [](auto& x, auto& y) { return max(x, y); }, a, b);
}

Tensor clip(const Tensor& x, const Operand& low, const Operand& high) {
  return elementwise(
      {"clip", Domain::Numbers, 2}, [](auto& v, auto& a, auto& b) { return min(max(v, a), b); }, x, low,
      high);
}

Tensor square(const Tensor& x) {
  return is_complex(x) ? x * x : elementwise({"square"}, [](auto& v) { return v * v; }, x);
}
Tensor reciprocal(const Tensor& x) { return 1 / x; }
Tensor sign(const Tensor& x) {
  return elementwise({"sign"}, [](auto& v) { return select(v > 0, 1, select(v < 0, -1, v)); }, x);
}
Tensor floor(const Tensor& x) { return rounding("floor", glsl::floor, x); }
Tensor ceil(const Tensor& x) {
  return rounding("ceil", [](auto& v) { return -floor(-v); }, x);
}
Tensor trunc(const Tensor& x) { return rounding("trunc", math::trunc, x); }
Tensor round(const Tensor& x) { return rounding("round", math::round, x); }

// ---- Functions of real numbers.

Tensor exp(const Tensor& x) { return elementwise({"exp", Domain::Reals, 8}, glsl::exp, x); }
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

// ---- Comparisons and logic.

Tensor equal(const Operand& a, const Operand& b) { return equality("equal", a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return logical_not(equality("not_equal", a, b)); }
Tensor less(const Operand& a, const Operand& b) {
  return elementwise({"less", Domain::Comparison}, below, a, b);
}
Tensor less_equal(const Operand& a, const Operand& b) {
  return elementwise({"less_equal", Domain::Comparison}, at_most, a, b);
}
Tensor greater(const Operand& a, const Operand& b) {
  return elementwise({"greater", Domain::Comparison}, [](auto& x, auto& y) { return below(y, x); }, a, b);
}
Tensor greater_equal(const Operand& a, const Operand& b) {
  return elementwise(
      {"greater_equal", Domain::Comparison}, [](auto& x, auto& y) { return at_most(y, x); }, a, b);
}
Tensor is_nan(const Tensor& x) { return elementwise({"is_nan", Domain::Comparison}, glsl::is_nan, x); }
Tensor is_inf(const Tensor& x) { return elementwise({"is_inf", Domain::Comparison}, math::is_inf, x); }
Tensor is_finite(const Tensor& x) {
  return elementwise(
      {"is_finite", Domain::Comparison}, [](auto& v) { return !(glsl::is_nan(v) || math::is_inf(v)); }, x);
}

Tensor logical_and(const Operand& a, const Operand& b) {
  return elementwise({"logical_and", Domain::Logic}, [](auto& x, auto& y) { return x && y; }, a, b);
}
Tensor logical_or(const Operand& a, const Operand& b) {
  return elementwise({"logical_or", Domain::Logic}, [](auto& x, auto& y) { return x || y; }, a, b);
}
Tensor logical_xor(const Operand& a, const Operand& b) {
  return elementwise({"logical_xor", Domain::Logic}, [](auto& x, auto& y) { return !equal(x, y); }, a, b);
}
Tensor logical_not(const Tensor& x) {
  return elementwise({"logical_not", Domain::Logic}, [](auto& v) { return !v; }, x);
}

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  require_real("where", condition);
  const auto [shape, engine] = common_ground("where", std::array{Operand(condition), if_true, if_false});
  const DType dtype = promote(std::array{if_true, if_false});
  const Tensor first_choice = cast(to_tensor("where", engine, if_true, dtype), dtype);
  const Tensor second_choice = cast(to_tensor("where", engine, if_false, dtype), dtype);
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
    const Value chosen = convert(read_broadcast(in, 0, at), glsl::Type::Bool);
    const Value first = read_broadcast(in, 1, at);
    return select(chosen, first, read_broadcast(in, 2, at));
  };
  return graph::apply(glsl::map_kernel("where", {.elementwise = true, .keeps_range = true}, map),
                      {condition, first_choice, second_choice}, shape, dtype);
}

// ---- Bits.

Tensor bitwise_and(const Operand& a, const Operand& b) {
  return elementwise({"bitwise_and", Domain::Bits}, math::bitwise_and, a, b);
}
Tensor bitwise_or(const Operand& a, const Operand& b) {
  return elementwise({"bitwise_or", Domain::Bits}, math::bitwise_or, a, b);
}
Tensor bitwise_xor(const Operand& a, const Operand& b) {
  return elementwise({"bitwise_xor", Domain::Bits}, math::bitwise_xor, a, b);
}

Tensor bitwise_not(const Tensor& x) {
  if (x.dtype() == DType::Boolean) return logical_not(x);
  return elementwise({"bitwise_not", Domain::Bits}, [](auto& v) { return -1 - v; }, x);
}

Tensor left_shift(const Operand& x, const Operand& count) {
  return elementwise({"left_shift", Domain::Bits}, math::left_shift, x, count);
}
Tensor right_shift(const Operand& x, const Operand& count) {
  return elementwise({"right_shift", Domain::Bits}, math::right_shift, x, count);
}

}  // namespace tessera
