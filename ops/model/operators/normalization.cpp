// Operators that centre and scale by statistics.

#include <array>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/model/operator.hpp"

namespace tessera::models::detail {
namespace {

float epsilon_of(const Call& call) { return call.real("epsilon", 1e-5F); }

/// A parameter, lined up with the first input from its channel axis on.
Tensor along_channels(const Call& call, std::size_t i) {
  const Shape& shape = call[0].shape();
  const Shape& own = call[i].shape();
  require(shape.rank() < 2 || (own.rank() > 0 && own[0] == shape[1]),
          "a parameter has shape {}, but the input {} needs one entry for each channel", own, shape);
  return call.reshaped(i, with_trailing_axes(own, shape.rank() - 1));
}

Results scale_and_shift(const Call& call) {
  return cast(call[0] * along_channels(call, 1) + along_channels(call, 2), call[0].dtype());
}

Results batch_normalisation(const Call& call) {
  const Tensor x = cast(call[0], DType::Float32);
  const auto normalised = [&](const Tensor& centre, const Tensor& spread) {
    const Tensor scale = along_channels(call, 1) * rsqrt(cast(spread, DType::Float32) + epsilon_of(call));
    return cast((x - centre) * scale + along_channels(call, 2), call[0].dtype());
  };
  // Before opset 14, asking for the statistics is what selects training.
  if (!call.flag("training_mode") && call.node().output(1) == no_value) {
    return normalised(along_channels(call, 3), along_channels(call, 4));
  }
  Axes axes = call.flag("spatial", true) ? axis_range(2, x.rank()) : Axes{};
  axes.push_back(0);
  const Tensor centre = mean(x, axes, {.keep_dims = true});
  const Tensor spread = variance(x, axes, {.keep_dims = true});
  const auto like_input = [&](const Tensor& statistic) {
    return cast(reshape(statistic, call[3].shape()), call[3].dtype());
  };
  const float momentum = call.real("momentum", 0.9F);
  const auto running = [&](const Tensor& old, const Tensor& now) {
    return old * momentum + like_input(now) * (1 - momentum);
  };
  return {normalised(centre, spread), running(call[3], centre), running(call[4], spread), like_input(centre),
          like_input(spread)};
}

Results instance_normalisation(const Call& call) {
  return instance_norm(call[0], {.scale = call[1], .bias = call[2], .epsilon = epsilon_of(call)});
}

Results group_normalisation(const Call& call) {
  const std::int64_t groups = call.integer("num_groups", 0);
  const std::int64_t channels = call[0].shape()[1];
  require(groups > 0 && channels % groups == 0, "num_groups is {}, which does not divide {} channels", groups,
          channels);
  // Opset 18 has one scale and bias for each group, and opset 21 one for each channel.
  const auto per_channel = [&](std::size_t i) {
    if (call[i].shape() != Shape{groups} || groups == channels) return call[i];
    return reshape(broadcast_to(call.reshaped(i, {groups, 1}), {groups, channels / groups}), {channels});
  };
  return group_norm(call[0], groups,
                    {.scale = per_channel(1), .bias = per_channel(2), .epsilon = epsilon_of(call)});
}

LayerNormOptions layer_options(const Call& call) {
  return {.axes = axis_range(call.axis(-1), call[0].rank()),
          .scale = call[1],
          .bias = call.optional(2),
          .epsilon = epsilon_of(call)};
}

Results layer_normalisation(const Call& call) {
  const LayerNormOptions options = layer_options(call);
  const Tensor result = layer_norm(call[0], options);
  if (call.node().outputs.size() == 1) return result;
  const Tensor x = cast(call[0], DType::Float32);
  return {result, mean(x, options.axes, {.keep_dims = true}),
          rsqrt(variance(x, options.axes, {.keep_dims = true}) + options.epsilon)};
}

Results rms_normalisation(const Call& call) {
  return cast(rms_norm(call[0], layer_options(call)), call[1].dtype());
}

Results standardisation(const Call& call) {
  const Tensor x = cast(call[0], DType::Float32);
  // Before opset 9 it has two flags in the place of its axes.
  const Integers usual = call.flag("across_channels") ? Integers() : Integers{0, 2, 3};
  const AxesOrAll axes = axes_or_all(call.node().attribute<Integers>("axes", usual), x.rank());
  const Tensor centred = x - mean(x, axes, {.keep_dims = true});
  if (!call.flag("normalize_variance", true)) return cast(centred, call[0].dtype());
  return cast(centred / (sqrt(variance(x, axes, {.keep_dims = true})) + 1e-9F), call[0].dtype());
}

Results scale_image(const Call& call) {
  const auto bias = call.node().attribute<std::vector<float>>("bias", {0});
  const Shape shape = with_trailing_axes({std::ssize(bias)}, call[0].rank() - 1);
  return call[0] * call.real("scale", 1) + cast(call.engine().tensor(shape, bias), call[0].dtype());
}

/// A line of zeros stays so.
Results unit_length(const Call& call) {
  const std::int64_t p = call.integer("p", 2);
  require(p == 1 || p == 2, "p is {}, but must be 1 or 2", p);
  const Tensor length = (p == 1 ? l1_norm : l2_norm)(call[0], {call.axis(-1)}, {.keep_dims = true});
  return where(equal(length, 0), 0, call[0] / length);
}

Results local_response(const Call& call) {
  return local_response_norm(
      call[0], call.integer("size", 0),
      {.alpha = call.real("alpha", 1e-4F), .beta = call.real("beta", 0.75F), .bias = call.real("bias", 1)});
}

constexpr auto normalisation_table = std::to_array<Operator>({
    {"BatchNormalization", batch_normalisation},
    {"GroupNormalization", group_normalisation},
    {"ImageScaler", scale_image},
    {"InstanceNormalization", instance_normalisation},
    {"LRN", local_response},
    {"LayerNormalization", layer_normalisation},
    {"LpNormalization", unit_length},
    {"MeanVarianceNormalization", standardisation},
    {"RMSNormalization", rms_normalisation},
});

}  // namespace

constinit const Operator channel_affine{"BatchNormalization", scale_and_shift};

std::span<const Operator> normalization_operators() { return normalisation_table; }

}  // namespace tessera::models::detail
