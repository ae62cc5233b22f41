#include <array>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>

#include "ops/model/narrow_types.hpp"

namespace tessera::models::detail {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);

template <Tensor (*Op)(const Tensor&)>
Results unary(const Call& call) {
  return Op(call[0]);
}

Tensor combine(const Call& call, Binary op) {
  const Tensor& a = call[0];
  // Before opset 7, the second operand lines up with the first from `axis` on.
  if (call.flag("broadcast") && call.has("axis")) {
    return op(a, call.reshaped(1, with_trailing_axes(call[1].shape(), a.rank() - call.axis(0))));
  }
  return op(a, call[1]);
}

template <Binary Op>
Results binary(const Call& call) {
  return combine(call, Op);
}

Tensor fold(const Call& call, Binary op) {
  Tensor result = call[0];
  for (std::size_t i = 1; i < call.node().inputs.size(); ++i) result = op(result, call[i]);
  return result;
}

template <Binary Op>
Results variadic(const Call& call) {
  return fold(call, Op);
}

Results mean_of_inputs(const Call& call) { return fold(call, add) / call.node().inputs.size(); }

Results division(const Call& call) {
  return combine(call, is_float(call[0].dtype()) ? divide : truncate_divide);
}

Results remainder(const Call& call) { return combine(call, call.flag("fmod") ? Binary{fmod} : mod); }

Results bit_shift(const Call& call) {
  require(call.has("direction"), "the attribute 'direction' is missing");
  return combine(call, call.choice<Binary>("direction", {{"LEFT", left_shift}, {"RIGHT", right_shift}}));
}

Results power(const Call& call) {
  const Tensor& base = call[0];
  const Tensor& exponent = call[1];
  // Exported normalisations square this way.
  const Array* known = call.binding(1).host.get();
  if (known && known->shape.rank() == 0 && number_in(*known).real() == 2) return square(base);
  const Tensor result = cast(combine(call, pow), base.dtype());
  if (is_float(base.dtype()) || !is_float(exponent.dtype())) return result;
  // A float power that is a hair too small would truncate to the integer below.
  return where(equal(exponent, trunc(exponent)), pow(base, cast(exponent, base.dtype())), result);
}

Results clamp(const Call& call) {
  const Tensor& x = call[0];
  const auto bound = [&](std::string_view attribute, std::size_t i) -> std::optional<Operand> {
    if (call.has(attribute)) return call.real(attribute, 0);
    return call.has(i) ? std::optional<Operand>(call[i]) : std::nullopt;
  };
  const std::optional<Operand> low = bound("min", 1);
  const std::optional<Operand> high = bound("max", 2);
  if (low && high) return clip(x, *low, *high);
  return low ? maximum(x, *low) : high ? minimum(x, *high) : x;
}

Results parametric_relu(const Call& call) {
  // Before opset 7, a list of slopes goes with the channels.
  if (call.node().opset < 7 && call[1].rank() == 1) {
    return prelu(call[0], call.reshaped(1, with_trailing_axes(call[1].shape(), call[0].rank() - 1)));
  }
  return prelu(call[0], call[1]);
}

Results shrink(const Call& call) {
  const Tensor& x = call[0];
  const float bias = call.real("bias", 0);
  const float threshold = call.real("lambd", 0.5F);
  return cast(where(less(x, -threshold), x + bias, where(greater(x, threshold), x - bias, 0)), x.dtype());
}

Results swish(const Call& call) {
  const float alpha = call.real("alpha", 1);
  return alpha == 1 ? silu(call[0]) : call[0] * sigmoid(call[0] * alpha);
}

Results infinite(const Call& call) {
  Tensor found = is_inf(call[0]);
  if (!call.flag("detect_negative", true)) found = logical_and(found, greater(call[0], 0));
  if (!call.flag("detect_positive", true)) found = logical_and(found, less(call[0], 0));
  return found;
}

/// See narrow_types.hpp for when a cast to a narrow float rounds.
Tensor converted_to(const Call& call, DType dtype, ElementType type) {
  if (type == ElementType::UInt64 && is_float(call[0].dtype())) {
    const Tensor is_large = greater_equal(call[0], 0x1p63F);
    return cast(where(is_large, call[0] - 0x1p64F, call[0]), dtype);
  }
  if (type != ElementType::Float16 && type != ElementType::BFloat16) return cast(call[0], dtype);
  const Tensor wide = cast(call[0], DType::Float32);
  return call.binding(0).narrow_type == type || call.node().feeds_only_arithmetic ? wide
                                                                                  : rounded_to(wide, type);
}

Results convert(const Call& call) {
  const ElementType type = type_attribute(call.node());
  require(dtype_for(type).has_value(), "the attribute 'to' is missing");
  return converted_to(call, *dtype_for(type), type);
}

Results convert_like(const Call& call) {
  return converted_to(call, call[1].dtype(), call.binding(1).narrow_type);
}

Results dropout(const Call& call) {
  const bool training = call.has(2) && call.integer(2) != 0;
  if (training && (!call.has(1) || call.number(1).real() != 0)) {
    fail(ErrorCode::Unsupported, "training mode drops elements at random; export the model for inference");
  }
  const Tensor& x = call[0];
  return {x, ones(call.engine(), x.shape(), call.node().opset < 10 ? x.dtype() : DType::Boolean)};
}

Results gaussian_error_unit(const Call& call) {
  return call.choice<bool>("approximate", {{"none", false}, {"tanh", true}}) ? gelu_tanh(call[0])
                                                                             : gelu(call[0]);
}

Results scaled_elu(const Call& call) {
  const bool is_old = call.node().opset < 6;
  return selu(call[0], call.real("alpha", is_old ? 1.6732F : 1.67326319F),
              call.real("gamma", is_old ? 1.0507F : 1.05070102F));
}

Results thresholded_relu(const Call& call) {
  return where(greater(call[0], call.real("alpha", 1)), call[0], 0);
}

constexpr auto elementwise_table = std::to_array<Operator>({
    {"Abs", unary<abs>},
    {"Acos", unary<acos>},
    {"Acosh", unary<acosh>},
    {"Add", binary<add>},
    {"Affine", [](const Call& c) -> Results { return c[0] * c.real("alpha", 1) + c.real("beta", 0); }},
    {"And", binary<logical_and>},
    {"Asin", unary<asin>},
    {"Asinh", unary<asinh>},
    {"Atan", unary<atan>},
    {"Atanh", unary<atanh>},
    {"BitShift", bit_shift},
    {"BitwiseAnd", binary<bitwise_and>},
    {"BitwiseNot", unary<bitwise_not>},
    {"BitwiseOr", binary<bitwise_or>},
    {"BitwiseXor", binary<bitwise_xor>},
    {"Cast", convert},
    {"CastLike", convert_like, "dt"},
    {"Ceil", unary<ceil>},
    {"Celu", [](const Call& c) -> Results { return celu(c[0], c.real("alpha", 1)); }},
    {"Clip", clamp},
    {"Cos", unary<cos>},
    {"Cosh", unary<cosh>},
    {"Div", division},
    {"Dropout", dropout, "dss"},
    {"Elu", [](const Call& c) -> Results { return elu(c[0], c.real("alpha", 1)); }},
    {"Equal", binary<equal>},
    {"Erf", [](const Call& c) -> Results { return cast(erf(c[0]), c[0].dtype()); }},
    {"Exp", unary<exp>},
    {"Floor", unary<floor>},
    {"Gelu", gaussian_error_unit},
    {"Greater", binary<greater>},
    {"GreaterOrEqual", binary<greater_equal>},
    {"HardSigmoid",
     [](const Call& c) -> Results {
       return hard_sigmoid(c[0], c.real("alpha", 0.2F), c.real("beta", 0.5F));
     }},
    {"HardSwish", unary<hard_swish>},
    {"Identity", [](const Call& c) -> Results { return c[0]; }},
    {"IsInf", infinite},
    {"IsNaN", unary<is_nan>},
    {"LeakyRelu", [](const Call& c) -> Results { return leaky_relu(c[0], c.real("alpha", 0.01F)); }},
    {"Less", binary<less>},
    {"LessOrEqual", binary<less_equal>},
    {"Log", unary<log>},
    {"Max", variadic<maximum>},
    {"Mean", mean_of_inputs},
    {"Min", variadic<minimum>},
    {"Mish", unary<mish>},
    {"Mod", remainder},
    {"Mul", binary<multiply>},
    {"Neg", unary<negative>},
    {"Not", unary<logical_not>},
    {"Or", binary<logical_or>},
    {"PRelu", parametric_relu},
    {"Pow", power},
    {"Reciprocal", unary<reciprocal>},
    {"Relu", unary<relu>},
    {"Round", unary<round>},
    {"Selu", scaled_elu},
    {"Shrink", shrink},
    {"Sigmoid", unary<sigmoid>},
    {"Sign", unary<sign>},
    {"Sin", unary<sin>},
    {"Sinh", unary<sinh>},
    {"Softplus", unary<softplus>},
    {"Softsign", unary<softsign>},
    {"Sqrt", unary<sqrt>},
    {"Sub", binary<subtract>},
    {"Sum", variadic<add>},
    {"Swish", swish},
    {"Tan", unary<tan>},
    {"Tanh", unary<tanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", [](const Call& c) -> Results { return where(c[0], c[1], c[2]); }},
    {"Xor", binary<logical_xor>},
});

}  // namespace

std::span<const Operator> elementwise_operators() { return elementwise_table; }

}  // namespace tessera::models::detail
