// What ONNX Runtime's optimiser writes in the place of several nodes. They are taken apart again here, since
// the planner does its own fusing.

#include <algorithm>
#include <array>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/model/operator.hpp"
#include "ops/model/operators/shared.hpp"

namespace tessera::models::detail {
namespace {

using ActivationParameters = std::vector<float>;

struct FusedActivation {
  std::size_t parameters;
  Tensor (*apply)(const Tensor&, const ActivationParameters&);
};

template <Tensor (*Op)(const Tensor&)>
constexpr FusedActivation parameterless{0, [](auto& x, auto&) { return Op(x); }};

/// `x` through the operator that the attribute "activation" names.
Tensor with_fused_activation(const Call& call, const Tensor& x, const ActivationParameters& parameters) {
  const auto activation = call.choice<FusedActivation>(
      "activation",
      {{"", {0, [](auto& v, auto&) { return v; }}},
       {"Clip", {2, [](auto& v, auto& p) { return clip(v, p[0], p[1]); }}},
       {"Elu", {1, [](auto& v, auto& p) { return elu(v, p[0]); }}},
       {"HardSigmoid", {2, [](auto& v, auto& p) { return hard_sigmoid(v, p[0], p[1]); }}},
       {"HardSwish", parameterless<hard_swish>},
       {"LeakyRelu", {1, [](auto& v, auto& p) { return leaky_relu(v, p[0]); }}},
       {"ParametricSoftplus", {2, [](auto& v, auto& p) { return p[0] * softplus(v * p[1]); }}},
       {"Relu", parameterless<relu>},
       {"ScaledTanh", {2, [](auto& v, auto& p) { return p[0] * tanh(v * p[1]); }}},
       {"Selu", {2, [](auto& v, auto& p) { return selu(v, p[0], p[1]); }}},
       {"Sigmoid", parameterless<sigmoid>},
       {"Silu", parameterless<silu>},
       {"Softplus", parameterless<softplus>},
       {"Softsign", parameterless<softsign>},
       {"Tanh", parameterless<tanh>},
       {"ThresholdedRelu", {1, [](auto& v, auto& p) { return where(greater(v, p[0]), v, 0); }}}});
  require(parameters.size() >= activation.parameters, "the activation {} takes {} parameters, but has {}",
          call.node().attribute<std::string>("activation"), activation.parameters, parameters.size());
  return activation.apply(x, parameters);
}

/// `x` plus an input, if the node has that.
Tensor plus_input(const Call& call, const Tensor& x, std::size_t i) { return call.has(i) ? x + call[i] : x; }

Results fused_convolution(const Call& call) {
  return with_fused_activation(call, plus_input(call, convolution(call).front(), 3),
                               call.node().attribute<ActivationParameters>("activation_params"));
}

Results fused_gemm(const Call& call) {
  ActivationParameters parameters;
  for (const char* attribute : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (call.has(attribute)) parameters.push_back(call.real(attribute, 0));
  }
  return with_fused_activation(call, gemm(call).front(), parameters);
}

Results fused_product(const Call& call) {
  // With this attribute the rows come first, in front of the batch axes.
  const auto operand = [&](std::size_t i, std::string_view attribute) {
    if (!call.flag(attribute) || call[i].rank() < 3) return call[i];
    Axes order = axis_range(0, call[i].rank());
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    return transpose(call[i], order);
  };
  const Tensor product = matmul(operand(0, "transBatchA"), operand(1, "transBatchB"),
                                {.transpose_a = call.flag("transA"), .transpose_b = call.flag("transB")});
  const float alpha = call.real("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

Tensor inverse_root_mean_square(const Tensor& x, const LayerNormOptions& options) {
  return rsqrt(mean(square(x), options.axes, {.keep_dims = true}) + options.epsilon);
}

Results simplified_normalisation(const Call& call) {
  const LayerNormOptions options{.axes = axis_range(call.axis(-1), call[0].rank()),
                                 .scale = call[1],
                                 .epsilon = call.real("epsilon", 1e-5F)};
  return {rms_norm(call[0], options), inverse_root_mean_square(call[0], options)};
}

/// Normalises a sum, and also gives its statistics and the sum itself. The simplified form takes the mean for
/// 0, and has no shift.
template <bool Simplified>
Results skip_normalisation(const Call& call) {
  const Tensor total = plus_input(call, call[0] + call[1], Simplified ? 3 : 4);
  const LayerNormOptions options{.scale = call[2],
                                 .bias = Simplified ? Tensor() : call.optional(3),
                                 .epsilon = call.real("epsilon", 1e-12F)};
  const Tensor centre = mean(total, options.axes, {.keep_dims = true});
  if (Simplified)
    return {rms_norm(total, options), zeros(call.engine(), centre.shape()),
            inverse_root_mean_square(total, options), total};
  return {layer_norm(total, options), centre, inverse_root_mean_square(total - centre, options), total};
}

constexpr auto fused_table = std::to_array<Operator>({
    {"SimplifiedLayerNormalization", simplified_normalisation},
    {"com.microsoft.BiasGelu", [](const Call& c) -> Results { return gelu(c[0] + c[1]); }},
    {"com.microsoft.FastGelu", [](const Call& c) -> Results { return gelu_tanh(plus_input(c, c[0], 1)); }},
    {"com.microsoft.FusedConv", fused_convolution},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_product},
    {"com.microsoft.Gelu", [](const Call& c) -> Results { return gelu(c[0]); }},
    {"com.microsoft.GridSample", sample_grid},
    {"com.microsoft.QuickGelu",
     [](const Call& c) -> Results { return c[0] * sigmoid(c[0] * c.real("alpha", 1.702F)); }},
    {"com.microsoft.SkipLayerNormalization", skip_normalisation<false>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalisation<true>},
    {"com.microsoft.TransposeMatMul", fused_product},
});

}  // namespace

std::span<const Operator> fused_operators() { return fused_table; }

}  // namespace tessera::models::detail
