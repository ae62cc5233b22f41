#include <tessera/ops/elementwise.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Value;
using namespace ops;

namespace {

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

/// Square-and-multiply. Written out it would be too long, so it is a loop, and a pass of its own.
glsl::Kernel long_power() {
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
  return glsl::block_kernel("pow", {}, function);
}

struct LongPower {
  static constexpr std::string_view name = "pow";

  static TensorType infer(const Tensors& inputs) { return {broadcast_shape_of(name, inputs), DType::Int64}; }
  static Lowered lower(const Lowering& /*op*/) { return long_power(); }
  static Placement place(const Signature& op, int input) { return in_place(op, input); }
};

/// Integers are whole already.
Tensor rounding(std::string_view name, Value (*function)(const Value&), const Tensor& x) {
  require_real(name, x);
  return is_float(x.dtype()) ? elementwise({name}, function, x) : x;
}

}  // namespace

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

Tensor mix(const Operand& a, const Operand& b, const Operand& t) {
  const auto between = [](const Value& from, const Value& to, const Value& by) {
    return select(!is_nan(by) && equal(by, 0.0F), from,
                  select(!is_nan(by) && equal(by, 1.0F), to, from * (1.0F - by) + to * by));
  };
  return elementwise({"mix", Domain::Reals, 4}, between, a, b, t);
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
  if (promote(std::array{base, exponent}) == DType::Int64)
    return graph::make(LongPower{}, resolve({"pow"}, std::array{base, exponent}).tensors);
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

OpEntries ops::arithmetic_entries() {
  using enum Parameter::Kind;
  return {
      binary<add>("add", "x + other"),
      binary<subtract>("subtract", "x - other", "sub"),
      binary<multiply>("multiply", "x * other", "mul"),
      binary<divide>("divide", "x / other, in floats", "div"),
      binary<floor_divide>("floor_divide", "The quotient, rounded down"),
      binary<mod>("mod", "The remainder, with the sign of the divisor"),
      binary<truncate_divide>("truncate_divide", "The quotient, rounded towards 0"),
      binary<fmod>("fmod", "The remainder, with the sign of x"),
      binary<pow>("pow", "x to a power"),
      binary<minimum>("minimum", "The lesser of two"),
      binary<maximum>("maximum", "The greater of two"),
      {"clip",
       "x kept between a low and a high value, of which one can be left out",
       {optional(Value, "low"), optional(Value, "high")},
       [](First x, Rest a) -> OpResults {
         require(a.has("low") || a.has("high"), "clip: give a low or a high value");
         if (!a.has("low")) return minimum(x, a.operand("high"));
         return a.has("high") ? clip(x, a.operand("low"), a.operand("high")) : maximum(x, a.operand("low"));
       }},
      {"mix",
       "From x where t is 0 to another where it is 1",
       {required(Value, "other"), required(Value, "t")},
       [](First x, Rest a) -> OpResults { return mix(x, a.operand("other"), a.operand("t")); }},
      unary<negative>("negative", "-x", "neg"),
      unary<abs>("abs", "The magnitude"),
      unary<square>("square", "x * x"),
      unary<reciprocal>("reciprocal", "1 / x"),
      unary<sign>("sign", "-1, 0 or 1"),
      unary<floor>("floor", "Rounds down"),
      unary<ceil>("ceil", "Rounds up"),
      unary<trunc>("trunc", "Rounds towards 0"),
      unary<round>("round", "Rounds to the nearest, and a half to the even neighbour"),
  };
}

}  // namespace tessera
