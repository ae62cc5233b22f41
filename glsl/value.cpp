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

Type arithmetic_type(const Value& a, const Value& b) {
  return a.type() == Type::Float || b.type() == Type::Float ? Type::Float : Type::Int;
}

/// Integers wrap, as they do in a shader.
template <class Operation>
Value arithmetic(std::string_view pattern, const Value& a, const Value& b, Operation operation) {
  const Type type = arithmetic_type(a, b);
  if (!a.is_constant() || !b.is_constant()) return emit(type, pattern, convert(a, type), convert(b, type));
  if (type == Type::Float) return operation(a.real(), b.real());
  return static_cast<std::int64_t>(
      operation(static_cast<std::uint64_t>(a.integer()), static_cast<std::uint64_t>(b.integer())));
}

template <class Comparison>
Value compare(std::string_view pattern, const Value& a, const Value& b, Comparison comparison) {
  const Type type = arithmetic_type(a, b);
  if (!a.is_constant() || !b.is_constant())
    return emit(Type::Bool, pattern, convert(a, type), convert(b, type));
  return type == Type::Float ? comparison(a.real(), b.real()) : comparison(a.integer(), b.integer());
}

std::int64_t saturate(float real) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (std::isnan(real)) return 0;
  if (real >= 0x1p63F) return Limits::max();
  return real <= -0x1p63F ? Limits::min() : static_cast<std::int64_t>(real);
}

Value extreme(bool greatest, const Value& a, const Value& b) {
  const Type type = arithmetic_type(a, b);
  if (a.is_constant() && b.is_constant()) {
    const bool takes_a = (is_nan(a) || (greatest ? a >= b : a <= b)).integer() != 0;
    return convert(takes_a ? a : b, type);
  }
  const Value x = convert(a.is_constant() ? b : a, type);
  const Value y = convert(a.is_constant() ? a : b, type);
  if (type == Type::Float && !(y.is_constant() && !std::isnan(y.real()))) {
    return emit(type, greatest ? "max_or_nan({0}, {1})" : "min_or_nan({0}, {1})", x, y);
  }
  return select(is_nan(x), x, emit(type, greatest ? "max({0}, {1})" : "min({0}, {1})", x, y));
}

}  // namespace

Type type_of(DType dtype) {
  if (dtype == DType::Boolean) return Type::Bool;
  return is_integer(dtype) ? Type::Int : Type::Float;
}

std::string_view type_name(Type type) {
  if (type == Type::Float) return "float";
  return type == Type::Int ? "int" : "bool";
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

Value call_integer(std::string_view pattern, std::int64_t (*host)(std::int64_t, std::int64_t), const Value& x,
                   const Value& y) {
  const Value a = convert(x, Type::Int);
  const Value b = convert(y, Type::Int);
  return a.is_constant() && b.is_constant() ? Value(host(a.integer(), b.integer()))
                                            : emit(Type::Int, pattern, a, b);
}

Value convert(const Value& x, Type type) {
  if (x.type() == type) return x;
  const bool from_float = x.type() == Type::Float;
  if (x.is_constant()) {
    if (type == Type::Float) return x.real();
    if (type == Type::Bool) return x.real() != 0;
    return from_float ? saturate(x.real()) : x.integer();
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
  using Limits = std::numeric_limits<std::int32_t>;
  if (x.type() == Type::Float) return std::clamp<std::int64_t>(value.integer(), Limits::min(), Limits::max());
  return static_cast<std::int32_t>(value.integer());
}

Value operator+(const Value& a, const Value& b) { return arithmetic("{0} + {1}", a, b, std::plus{}); }

Value operator-(const Value& a, const Value& b) {
  // Drivers fold x - x to 0, which loses NaN.
  const bool is_same = !a.is_constant() && !b.is_constant() && a.symbol() == b.symbol();
  return arithmetic("{0} - {1}", a, is_same ? b * a.builder()->hidden(1) : b, std::minus{});
}

Value operator*(const Value& a, const Value& b) { return arithmetic("{0} * {1}", a, b, std::multiplies{}); }

Value operator/(const Value& a, const Value& b) {
  return call("{0} / {1}", [](double x, double y) { return x / y; }, a, b);
}

Value operator-(const Value& x) {
  // NVIDIA 580 can drop the sign of an integer that goes on into min or max, if it can see the -1.
  if (x.type() != Type::Float) return x * (x.is_constant() ? Value(-1) : x.builder()->hidden(-1));
  return call("-{0}", [](double v) { return -v; }, x);
}

Value multiply_add(const Value& a, const Value& b, const Value& c) { return a * b + c; }

Value operator<(const Value& a, const Value& b) { return compare("{0} < {1}", a, b, std::less{}); }
Value operator<=(const Value& a, const Value& b) { return compare("{0} <= {1}", a, b, std::less_equal{}); }
Value operator>(const Value& a, const Value& b) { return b < a; }
Value operator>=(const Value& a, const Value& b) { return b <= a; }
Value equal(const Value& a, const Value& b) { return compare("{0} == {1}", a, b, std::equal_to{}); }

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
  return x.is_constant() ? select(x < 0, -x, x) : emit(Type::Int, "abs({0})", convert(x, Type::Int));
}

Value floor(const Value& x) {
  return call("floor({0})", [](double v) { return std::floor(v); }, x);
}
Value sqrt(const Value& x) {
  return call("sqrt({0})", [](double v) { return std::sqrt(v); }, x);
}
Value exp(const Value& x) {
  return call("exp({0})", [](double v) { return std::exp(v); }, x);
}
Value log(const Value& x) {
  return call("log({0})", [](double v) { return std::log(v); }, x);
}

}  // namespace tessera::glsl
