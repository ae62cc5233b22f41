#include <tessera/ops/elementwise.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Value;
using namespace ops;

namespace {

Value logistic(const Value& x) { return 1 / (1 + exp(-x)); }
Value leaky(const Value& x, const Value& slope) { return select(x < 0, x * slope, x); }
Value exponential_linear(const Value& x, const Value& alpha) {
  return select(x > 0, x, alpha * math::expm1(x));
}
Value ramp(const Value& x, const Value& slope, const Value& offset) {
  return clamp(multiply_add(x, slope, offset), 0.0f, 1.0f);
}

}  // namespace

Tensor relu(const Tensor& x) {
  return elementwise({"relu"}, [](auto& v) { return max(v, math::zero_like(v)); }, x);
}

Tensor leaky_relu(const Tensor& x, float slope) {
  return elementwise({"leaky_relu", Domain::Reals, 2}, leaky, x, slope);
}

Tensor prelu(const Tensor& x, const Operand& slope) {
  return elementwise({"prelu", Domain::Numbers, 2}, leaky, x, slope);
}

Tensor elu(const Tensor& x, float alpha) {
  return elementwise({"elu", Domain::Reals, 16}, exponential_linear, x, alpha);
}

Tensor selu(const Tensor& x, float alpha, float gamma) {
  const auto function = [](auto& v, auto& a, auto& g) { return g * exponential_linear(v, a); };
  return elementwise({"selu", Domain::Reals, 16}, function, x, alpha, gamma);
}

Tensor celu(const Tensor& x, float alpha) {
  require(alpha != 0, "celu: alpha is 0, and the input is divided by it; use relu for that limit");
  const auto function = [](auto& v, auto& a) { return select(v > 0, v, a * math::expm1(v / a)); };
  return elementwise({"celu", Domain::Reals, 16}, function, x, alpha);
}

Tensor gelu(const Tensor& x) { return elementwise({"gelu", Domain::Reals, 16}, math::gelu, x); }

Tensor gelu_tanh(const Tensor& x) {
  // (1 + tanh(u)) / 2 is the logistic of 2u, and u = sqrt(2 / pi) * (x + 0.044715 x^3).
  const auto function = [](auto& v) {
    return v * logistic(v * multiply_add(v * v, 0.0713548163f, 1.59576912f));
  };
  return elementwise({"gelu_tanh", Domain::Reals, 14}, function, x);
}

Tensor sigmoid(const Tensor& x) { return elementwise({"sigmoid", Domain::Reals, 10}, logistic, x); }

Tensor hard_sigmoid(const Tensor& x, float alpha, float beta) {
  return elementwise({"hard_sigmoid", Domain::Reals, 3}, ramp, x, alpha, beta);
}

Tensor hard_swish(const Tensor& x) {
  return elementwise(
      {"hard_swish", Domain::Reals, 4}, [](auto& v) { return v * ramp(v, 1.0f / 6, 0.5f); }, x);
}

Tensor silu(const Tensor& x) {
  return elementwise({"silu", Domain::Reals, 10}, [](auto& v) { return v / (1 + exp(-v)); }, x);
}

Tensor mish(const Tensor& x) {
  // tanh(log(1 + e)) is n / (n + 2) with n = e * (e + 2). It has reached 1 well before n overflows.
  const auto function = [](auto& v) {
    const Value e = exp(v);
    const Value n = e * (e + 2);
    return select(v > 20, v, v * n / (n + 2));
  };
  return elementwise({"mish", Domain::Reals, 14}, function, x);
}

Tensor softplus(const Tensor& x) {
  const auto function = [](auto& v) { return max(v, 0.0f) + math::log1p(exp(-abs(v))); };
  return elementwise({"softplus", Domain::Reals, 24}, function, x);
}

Tensor softsign(const Tensor& x) {
  return elementwise({"softsign", Domain::Reals, 4}, [](auto& v) { return v / (1 + abs(v)); }, x);
}

OpEntries ops::activation_entries() {
  using enum Parameter::Kind;
  return {
      unary<relu>("relu", "max(x, 0)"),
      {"leaky_relu",
       "x, with negative values scaled by a slope",
       {optional(Real, "slope")},
       [](First x, Rest a) -> OpResults {
         return a.has("slope") ? leaky_relu(x, a.real("slope")) : leaky_relu(x);
       }},
      {"prelu",
       "The same with a tensor of slopes",
       {required(Value, "slope")},
       [](First x, Rest a) -> OpResults { return prelu(x, a.operand("slope")); }},
      {"elu",
       "x, or alpha * (exp(x) - 1) below 0",
       {optional(Real, "alpha")},
       [](First x, Rest a) -> OpResults { return elu(x, a.real("alpha", 1)); }},
      {"celu",
       "x, or alpha * (exp(x / alpha) - 1) below 0",
       {optional(Real, "alpha")},
       [](First x, Rest a) -> OpResults { return celu(x, a.real("alpha", 1)); }},
      {"selu",
       "gamma * elu(x, alpha)",
       {optional(Real, "alpha"), optional(Real, "gamma")},
       [](First x, Rest a) -> OpResults {
         return selu(x, a.real("alpha", 1.67326324F), a.real("gamma", 1.05070099F));
       }},
      unary<gelu>("gelu", "x times the normal distribution's integral up to it"),
      unary<gelu_tanh>("gelu_tanh", "The approximation of gelu by tanh"),
      unary<sigmoid>("sigmoid", "1 / (1 + exp(-x))"),
      {"hard_sigmoid",
       "alpha * x + beta, kept in 0..1",
       {optional(Real, "alpha"), optional(Real, "beta")},
       [](First x, Rest a) -> OpResults {
         return hard_sigmoid(x, a.real("alpha", 0.2F), a.real("beta", 0.5F));
       }},
      unary<hard_swish>("hard_swish", "x * hard_sigmoid(x, 1 / 6, 0.5)"),
      unary<silu>("silu", "x * sigmoid(x)"),
      unary<mish>("mish", "x * tanh(softplus(x))"),
      unary<softplus>("softplus", "log(1 + exp(x))"),
      unary<softsign>("softsign", "x / (1 + abs(x))"),
  };
}

}  // namespace tessera
