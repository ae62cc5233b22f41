// Comparisons, logic and bits.

#include <tessera/ops/elementwise.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Value;
using namespace ops;

namespace {

Value same(const Value& a, const Value& b) { return equal(a, b) && math::ordered(a, b); }
Value below(const Value& a, const Value& b) { return a < b && math::ordered(a, b); }
Value at_most(const Value& a, const Value& b) { return a <= b && math::ordered(a, b); }

Tensor equality(std::string_view name, const Operand& a, const Operand& b) {
  const Elementwise op{name, Domain::Comparison};
  if (!is_complex(a) && !is_complex(b)) return elementwise(op, same, a, b);
  return logical_and(elementwise(op, same, real_of(a), real_of(b)),
                     elementwise(op, same, imag_of(a), imag_of(b)));
}

struct Where {
  static constexpr std::string_view name = "where";

  static TensorType infer(const Tensors& inputs) {
    return {broadcast_shape_of(name, inputs), inputs[1].dtype()};
  }
  static Lowered lower(const Lowering& /*op*/) {
    const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
      const Value chosen = convert(read_broadcast(in, 0, at), glsl::Type::Bool);
      const Value first = read_broadcast(in, 1, at);
      return select(chosen, first, read_broadcast(in, 2, at));
    };
    return glsl::map_kernel(name, {.elementwise = true, .keeps_range = true}, map);
  }
  static Placement place(const Signature& op, int input) { return in_place(op, input); }
};

}  // namespace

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
  const Engine engine = common_engine("where", std::array{Operand(condition), if_true, if_false});
  const DType dtype = promote(std::array{if_true, if_false});
  return graph::make(Where{}, {condition, cast(to_tensor("where", engine, if_true, dtype), dtype),
                               cast(to_tensor("where", engine, if_false, dtype), dtype)});
}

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

OpEntries ops::logic_entries() {
  using enum Parameter::Kind;
  return {
      binary<equal>("equal", "x == other"),
      binary<not_equal>("not_equal", "x != other"),
      binary<less>("less", "x < other"),
      binary<less_equal>("less_equal", "x <= other"),
      binary<greater>("greater", "x > other"),
      binary<greater_equal>("greater_equal", "x >= other"),
      binary<logical_and>("logical_and", "Whether both are true"),
      binary<logical_or>("logical_or", "Whether either is true"),
      binary<logical_xor>("logical_xor", "Whether just one is true"),
      unary<logical_not>("logical_not", "Whether x is false"),
      {"where",
       "The first value where x is true, and else the second",
       {required(Value, "if_true"), required(Value, "if_false")},
       [](First x, Rest a) -> OpResults { return where(x, a.operand("if_true"), a.operand("if_false")); }},
      binary<bitwise_and>("bitwise_and", "The bits that both have"),
      binary<bitwise_or>("bitwise_or", "The bits that either has"),
      binary<bitwise_xor>("bitwise_xor", "The bits that just one has"),
      unary<bitwise_not>("bitwise_not", "The other bits"),
      binary<left_shift>("left_shift", "Shifts bits up"),
      binary<right_shift>("right_shift", "Shifts bits down, keeping the sign"),
      unary<is_nan>("is_nan", "Whether x is NaN"),
      unary<is_inf>("is_inf", "Whether x is Inf or -Inf"),
      unary<is_finite>("is_finite", "Whether x is neither NaN nor infinite"),
  };
}

}  // namespace tessera
