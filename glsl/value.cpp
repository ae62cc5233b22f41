#include "glsl/value.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "glsl/builder.hpp"

namespace tessera::glsl {
namespace {

template <class... Arguments>
Value emit(Type result, std::string_view pattern, const Arguments&... arguments) {
  return expression(result, pattern, std::array<Value, sizeof...(Arguments)>{arguments...});
}

Type integer_type(const Value& a, const Value& b) {
  return a.type() == Type::Long || b.type() == Type::Long ? Type::Long : Type::Int;
}

Type arithmetic_type(const Value& a, const Value& b) {
  return a.type() == Type::Float || b.type() == Type::Float ? Type::Float : integer_type(a, b);
}

/// Integers wrap, as they do in a shader.
template <class Operation>
Value arithmetic(std::string_view pattern, std::string_view long_pattern, const Value& a, const Value& b,
                 Operation operation) {
  const Type type = arithmetic_type(a, b);
  if (!a.is_constant() || !b.is_constant())
    return emit(type, type == Type::Long ? long_pattern : pattern, convert(a, type), convert(b, type));
  if (type == Type::Float) return operation(a.real(), b.real());
  return {type, static_cast<std::int64_t>(operation(static_cast<std::uint64_t>(a.integer()),
                                                    static_cast<std::uint64_t>(b.integer())))};
}

template <class Comparison>
Value compare(std::string_view pattern, std::string_view long_pattern, const Value& a, const Value& b,
              Comparison comparison) {
  const Type type = arithmetic_type(a, b);
  if (!a.is_constant() || !b.is_constant())
    return emit(Type::Bool, type == Type::Long ? long_pattern : pattern, convert(a, type), convert(b, type));
  return type == Type::Float ? comparison(a.real(), b.real()) : comparison(a.integer(), b.integer());
}

template <class Integer>
Integer saturate(float real) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto least = static_cast<float>(Limits::min());
  if (std::isnan(real)) return 0;
  if (real >= -least) return Limits::max();
  return real <= least ? Limits::min() : static_cast<Integer>(real);
}

Value convert_constant(const Value& x, Type type) {
  if (type == Type::Float) return x.real();
  if (type == Type::Bool) return x.real() != 0;
  const bool from_float = x.type() == Type::Float;
  if (type == Type::Long) return {type, from_float ? saturate<std::int64_t>(x.real()) : x.integer()};
  return from_float ? saturate<std::int32_t>(x.real()) : static_cast<std::int32_t>(x.integer());
}

Value extreme(bool greatest, const Value& a, const Value& b) {
  const Type type = arithmetic_type(a, b);
  if (a.is_constant() && b.is_constant()) {
    const bool takes_a = (is_nan(a) || (greatest ? a >= b : a <= b)).integer() != 0;
    return convert(takes_a ? a : b, type);
  }
  const Value x = convert(a.is_constant() ? b : a, type);
  const Value y = convert(a.is_constant() ? a : b, type);
  if (type == Type::Long) return select(greatest ? x < y : y < x, y, x);
  if (type == Type::Float && !(y.is_constant() && !std::isnan(y.real()))) {
    return emit(type, greatest ? "max_or_nan({0}, {1})" : "min_or_nan({0}, {1})", x, y);
  }
  return select(is_nan(x), x, emit(type, greatest ? "max({0}, {1})" : "min({0}, {1})", x, y));
}

}  // namespace

Type type_of(DType dtype) {
  if (dtype == DType::Boolean) return Type::Bool;
  if (dtype == DType::Int64) return Type::Long;
  return is_integer(dtype) ? Type::Int : Type::Float;
}

std::string_view type_name(Type type) {
  static constexpr std::array names{"float", "int", "bool", "uvec2"};
  return names.at(static_cast<std::size_t>(type));
}

Value expression(Type result, std::string_view pattern, std::span<const Value> arguments) {
  const auto variable = std::ranges::find_if_not(arguments, &Value::is_constant);
  return variable->builder()->pure(result, pattern, arguments);
}

Value call(std::string_view pattern, double (*host)(double), const Value& x) {
  return x.is_constant() ? Value(host(x.real())) : emit(Type::Float, pattern, convert(x, Type::Float));
}

Value call(std::string_view pattern, double (*host)(double, double), const Value& x, const Value& y) {
  if (x.is_constant() && y.is_constant()) return host(x.real(), y.real());
  return emit(Type::Float, pattern, convert(x, Type::Float), convert(y, Type::Float));
}

Value call_integer(std::string_view pattern, std::string_view long_pattern,
                   std::int64_t (*host)(std::int64_t, std::int64_t), const Value& x, const Value& y) {
  const Type type = integer_type(x, y);
  const Value a = convert(x, type);
  const Value b = convert(y, type);
  if (a.is_constant() && b.is_constant()) return {type, host(a.integer(), b.integer())};
  return emit(type, type == Type::Long ? long_pattern : pattern, a, b);
}

Value convert(const Value& x, Type type) {
  if (x.type() == type) return x;
  if (x.is_constant()) return convert_constant(x, type);
  const bool from_float = x.type() == Type::Float;
  if (type == Type::Long) {
    return from_float ? emit(type, "long_from_float({0})", x)
                      : emit(type, "long_from_int({0})", convert(x, Type::Int));
  }
  if (x.type() == Type::Long) {
    if (type == Type::Bool) return !equal(x, 0);
    return emit(type, type == Type::Float ? "long_to_float({0})" : "int({0}.x)", x);
  }
  if (type == Type::Float) return emit(type, "float({0})", x);
  if (type == Type::Bool) return emit(type, from_float ? "(floatBitsToInt({0}) << 1) != 0" : "{0} != 0", x);
  // NVIDIA 580 gets min(n, int(truth)) wrong, if it can see the 1.
  return from_float ? emit(type, "saturate_to_int({0})", x) : select(x, x.builder()->hidden(1), 0);
}

Value narrow(const Value& x, DType dtype) {
  const Value value = convert(x, type_of(dtype));
  if (dtype == DType::Float16) {
    return call(
        "round_to_half({0})",
        [](double v) -> double { return from_float16_bits(to_float16_bits(static_cast<float>(v))); }, value);
  }
  if (dtype == DType::UInt8)
    return value.is_constant() ? Value(value.integer() & 255) : emit(Type::Int, "{0} & 255", value);
  if (dtype != DType::Int32 || !value.is_constant()) return value;
  return static_cast<std::int32_t>(value.integer());
}

Value told_apart(const Value& a, const Value& b) {
  const bool is_same = !a.is_constant() && !b.is_constant() && a.symbol() == b.symbol();
  return is_same && b.type() == Type::Float ? b.builder()->opaque(b) : b;
}

Value operator+(const Value& a, const Value& b) {
  return arithmetic("{0} + {1}", "long_add({0}, {1})", a, b, std::plus{});
}

Value operator-(const Value& a, const Value& b) {
  return arithmetic("{0} - {1}", "long_subtract({0}, {1})", a, told_apart(a, b), std::minus{});
}

Value operator*(const Value& a, const Value& b) {
  return arithmetic("{0} * {1}", "long_multiply({0}, {1})", a, b, std::multiplies{});
}

Value operator/(const Value& a, const Value& b) {
  const Value dividend = convert(a, Type::Float);
  return call(
      "{0} / {1}", [](double x, double y) { return x / y; }, dividend,
      told_apart(dividend, convert(b, Type::Float)));
}

Value operator-(const Value& x) {
  if (x.type() == Type::Float) return call("-{0}", [](double v) { return -v; }, x);
  // NVIDIA 580 can drop the sign of an Int that goes on into min or max, if it can see the -1.
  return x.is_constant() || x.type() == Type::Long ? 0 - x : x * x.builder()->hidden(-1);
}

Value multiply_add(const Value& a, const Value& b, const Value& c) { return a * b + c; }

Value operator<(const Value& a, const Value& b) {
  return compare("{0} < {1}", "long_less({0}, {1})", a, b, std::less{});
}
Value operator<=(const Value& a, const Value& b) {
  return compare("{0} <= {1}", "!long_less({1}, {0})", a, b, std::less_equal{});
}
Value operator>(const Value& a, const Value& b) { return b < a; }
Value operator>=(const Value& a, const Value& b) { return b <= a; }
Value equal(const Value& a, const Value& b) {
  return compare("{0} == {1}", "{0} == {1}", a, b, std::equal_to{});
}

Value operator&&(const Value& a, const Value& b) {
  const Value x = convert(a, Type::Bool);
  const Value y = convert(b, Type::Bool);
  if (x.is_constant()) return x.integer() != 0 ? y : x;
  if (y.is_constant()) return y.integer() != 0 ? x : y;
  return emit(Type::Bool, "{0} && {1}", x, y);
}

Value operator||(const Value& a, const Value& b) {
  const Value x = convert(a, Type::Bool);
  const Value y = convert(b, Type::Bool);
  if (x.is_constant()) return x.integer() != 0 ? x : y;
  if (y.is_constant()) return y.integer() != 0 ? y : x;
  return emit(Type::Bool, "{0} || {1}", x, y);
}

Value operator!(const Value& x) {
  const Value truth = convert(x, Type::Bool);
  return truth.is_constant() ? Value(truth.integer() == 0) : emit(Type::Bool, "!{0}", truth);
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  const Type type = if_true.type() == if_false.type() ? if_true.type() : arithmetic_type(if_true, if_false);
  const Value truth = convert(condition, Type::Bool);
  if (truth.is_constant()) return convert(truth.integer() != 0 ? if_true : if_false, type);
  // mix with a bool selects, and compiles faster than a branch. GLSL ES 3.00 only has it for floats.
  return emit(type, type == Type::Float ? "mix({2}, {1}, {0})" : "{0} ? {1} : {2}", truth,
              convert(if_true, type), convert(if_false, type));
}

Value is_nan(const Value& x) {
  if (x.type() != Type::Float) return false;
  return x.is_constant() ? Value(std::isnan(x.real())) : emit(Type::Bool, "is_nan_bits({0})", x);
}

Value min(const Value& a, const Value& b) { return extreme(false, a, b); }
Value max(const Value& a, const Value& b) { return extreme(true, a, b); }
Value clamp(const Value& x, const Value& low, const Value& high) { return min(max(x, low), high); }

Value abs(const Value& x) {
  if (x.type() == Type::Float) return call("abs({0})", [](double v) { return std::fabs(v); }, x);
  if (x.is_constant() || x.type() == Type::Long) return select(x < 0, -x, x);
  return emit(Type::Int, "abs({0})", convert(x, Type::Int));
}

Value floor(const Value& x) {
  return call("floor({0})", [](double v) { return std::floor(v); }, x);
}
Value sqrt(const Value& x) {
  return call("sqrt({0})", [](double v) { return std::sqrt(v); }, x);
}
Value exp(const Value& x) {
  return call("exp_or_nan({0})", [](double v) { return std::exp(v); }, x);
}
Value log(const Value& x) {
  return call("log({0})", [](double v) { return std::log(v); }, x);
}

}  // namespace tessera::glsl
