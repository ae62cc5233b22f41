#include <tessera/ops/nn.hpp>

#include "engine/graph.hpp"
#include "ops/arguments.hpp"
#include "ops/conv_kernel.hpp"

namespace tessera {
namespace {

using glsl::Packing;
using ops::Convolution;

template <class Options>
Convolution checked_convolution(const std::string& op, const Tensor& x, const Tensor& weights,
                                const Options& options, bool is_transposed) {
  const int rank = ops::spatial_rank(op, x);
  ops::require_real(op, weights);
  const Shape& shape = weights.shape();
  require(shape.rank() == x.rank(), "{}: the weights {} must have the rank of the input {}", op, shape,
          x.shape());
  const ops::Window window = ops::checked_window(op, ops::sub_shape(shape, 2, rank + 2), options.stride,
                                                 options.dilation, options.padding, options.channels_last);
  const std::int64_t groups = options.groups;
  const std::int64_t channels = x.shape()[window.channel_axis()];
  require(groups >= 1 && channels % groups == 0 && shape[0] % groups == 0,
          "{}: {} groups must divide the {} channels of {} and the first axis of the weights {}", op, groups,
          channels, x.shape(), shape);
  require(is_transposed ? shape[0] == channels : shape[1] == channels / groups,
          "{}: the input {} has {} channels, but the weights {} in {} groups take {}", op, x.shape(),
          channels, shape, groups, is_transposed ? shape[0] : shape[1] * groups);
  const Convolution conv{window, is_transposed, groups, channels / groups,
                         is_transposed ? shape[1] : shape[0] / groups};
  if (options.bias) {
    require(options.bias.shape() == Shape{groups * conv.group_outputs},
            "{}: the bias is {}, but there are {} output channels", op, options.bias.shape(),
            groups * conv.group_outputs);
  }
  if (window.taps.elements() > glsl::max_loop_steps) {
    fail(ErrorCode::LimitExceeded, "{}: the kernel {} passes the limit of {} taps", op, window.taps,
         glsl::max_loop_steps);
  }
  return conv;
}

/// Four channels a texel make every fetch count. One channel of one group has nothing to share a texel with.
glsl::Tuning tuning_for(const Convolution& conv, const Shape& shape, bool adds_bias) {
  const Packing channels = Packing::quad(conv.window.channel_axis());
  const bool has_several_outputs = conv.groups * conv.group_outputs >= 3;
  glsl::Tuning tuning{
      .schedules = [=](const glsl::Device& device) { return conv_schedules(device, conv, shape); },
      .inputs = {{}, {}, {}}};
  // A pass that repacks the input pays when the work is large, unless its texels are whole pixels' channels
  // already.
  const std::int64_t taps = conv.window.taps.elements();
  const double work = static_cast<double>(shape.elements()) * static_cast<double>(conv.group_inputs * taps);
  const bool repacking_pays =
      conv.group_inputs > 1 && work >= 2e6 && (taps > 1 || !conv.window.channels_last);
  if (conv.groups * conv.group_inputs >= 3) tuning.inputs[0] = {channels, repacking_pays};
  tuning.inputs[1] = {Packing::quad(conv.is_transposed == has_several_outputs ? 1 : 0), true};
  if (adds_bias) tuning.inputs[2] = {Packing::quad(0)};
  tuning.output = {has_several_outputs ? channels : Packing::square()};
  return tuning;
}

/// In as many passes as the loop limit calls for.
Tensor convolve(const std::string& op, Convolution conv, const Tensor& x, const Tensor& weights,
                Tensor addend, Shape shape) {
  shape[conv.window.channel_axis()] = conv.groups * conv.group_outputs;
  ops::check_shape(op, shape);
  const std::int64_t taps = conv.window.taps.elements();
  do {
    conv.first_channel = conv.end_channel;
    conv.end_channel = std::min(conv.group_inputs,
                                conv.first_channel + glsl::max_loop_steps / taps * ops::conv_step_channels);
    const bool is_last = conv.end_channel == conv.group_inputs;
    const auto products = static_cast<double>((conv.end_channel - conv.first_channel) * taps);
    glsl::Kernel kernel = glsl::block_kernel(
        op, {.reads = products, .keeps_float32 = !is_last, .flops = 2 * products},
        [conv](glsl::Invocation& in, const glsl::Block& block) { return conv_block(conv, in, block); });
    kernel = ops::tuned(std::move(kernel), tuning_for(conv, shape, conv.first_channel == 0));
    addend = graph::apply(
        std::move(kernel), addend ? std::vector{x, weights, addend} : std::vector{x, weights}, shape,
        is_last ? ops::float_dtype(ops::promote(x.dtype(), weights.dtype())) : DType::Float32);
  } while (conv.end_channel < conv.group_inputs);
  return addend;
}

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weights, const ConvOptions& options) {
  const Convolution checked = checked_convolution("conv", x, weights, options, false);
  return convolve("conv", checked, x, weights, options.bias,
                  ops::windows_in("conv", x.shape(), checked.window));
}

Tensor conv_transpose(const Tensor& x, const Tensor& weights, const ConvTransposeOptions& options) {
  const std::string op = "conv_transpose";
  const Convolution checked = checked_convolution(op, x, weights, options, true);
  const ops::Window& window = checked.window;
  const Shape extra = ops::per_axis(op, "output_padding", options.output_padding, window.rank(), 0);
  Shape shape = x.shape();
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    std::int64_t& size = shape[window.axis(spatial)];
    size = (size - 1) * window.stride[spatial] + window.span(spatial) + extra[spatial] -
           window.before[spatial] - window.after[spatial];
    require(size > 0, "{}: the padding leaves nothing of axis {} of {}", op, window.axis(spatial), x.shape());
  }
  return convolve(op, checked, x, weights, options.bias, shape);
}

}  // namespace tessera
