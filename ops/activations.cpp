#include <tessera/ops/elementwise.hpp>

#include "ops/elementwise.hpp"
#include "ops/scalar_math.hpp"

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

}  // namespace tessera
