#include "ops/nn/conv.hpp"

#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>

#include "ops/support/arguments.hpp"
#include "ops/support/entries.hpp"

namespace tessera {
namespace {

using glsl::Packing;
using namespace ops;

template <class Options>
Convolution checked_layer(std::string_view op, const Tensor& x, const Tensor& weights, const Options& options,
                          bool is_transposed) {
  const int rank = spatial_rank(op, x);
  require_real(op, weights);
  const Shape& shape = weights.shape();
  require(shape.rank() == x.rank(), "{}: the weights {} must have the rank of the input {}", op, shape,
          x.shape());
  const Window window = checked_window(op, sub_shape(shape, 2, rank + 2), options.stride, options.dilation,
                                       options.padding, options.channels_last);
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
glsl::Tuning tuning_for(const DeviceProfile& device, const Convolution& conv, const Shape& shape,
                        bool adds_bias) {
  const Packing channels = Packing::quad(conv.window.channel_axis());
  const bool has_several_outputs = conv.groups * conv.group_outputs >= 3;
  glsl::Tuning tuning{.schedules = conv_schedules(device, conv, shape), .inputs = {{}, {}, {}}};
  // A pass that repacks the input pays when the work is large, unless its texels are whole pixels' channels
  // already.
  const std::int64_t taps = conv.window.taps.elements();
  const double work = static_cast<double>(shape.elements()) * static_cast<double>(conv.group_inputs * taps);
  const bool is_staged = tuning.schedules.front().cooperates;
  const bool repacking_pays =
      conv.group_inputs > 1 && work >= 2e6 && (taps > 1 || !(conv.window.channels_last || is_staged));
  if (conv.groups * conv.group_inputs >= 3) tuning.inputs[0] = {channels, repacking_pays};
  tuning.inputs[1] = {Packing::quad(conv.is_transposed == has_several_outputs ? 1 : 0), true};
  if (adds_bias) tuning.inputs[2] = {Packing::quad(0)};
  tuning.output = {has_several_outputs ? channels : Packing::square()};
  return tuning;
}

/// Its inputs are x, the weights and, if there is one, the bias.
struct Conv {
  std::string_view name;
  Convolution conv;
  Shape output_padding;  ///< Of a transposed one.

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Window& window = conv.window;
    Shape shape = conv.is_transposed ? inputs[0].shape() : windows_in(name, inputs[0].shape(), window);
    for (int spatial = 0; spatial < window.rank() && conv.is_transposed; ++spatial) {
      std::int64_t& size = shape[window.axis(spatial)];
      size = (size - 1) * window.stride[spatial] + window.span(spatial) + output_padding[spatial] -
             window.before[spatial] - window.after[spatial];
      require(size > 0, "{}: the padding leaves nothing of axis {} of {}", name, window.axis(spatial),
              inputs[0].shape());
    }
    shape[window.channel_axis()] = conv.groups * conv.group_outputs;
    check_shape(name, shape);
    return {shape, float_dtype(promote(inputs[0].dtype(), inputs[1].dtype()))};
  }

  /// Whether it is transposed, and gives each pixel a square of its own, as a U-Net's upsampling does.
  [[nodiscard]] bool spreads_pixels_apart() const {
    const Window& window = conv.window;
    const Shape none{0, 0};
    return conv.is_transposed && conv.groups == 1 && window.rank() == 2 && window.taps[0] > 1 &&
           window.taps == Shape::filled(2, window.taps[0]) && window.stride == window.taps &&
           window.dilation == Shape{1, 1} && window.before == none && window.after == none &&
           output_padding == none;
  }

  /// That is a 1x1 convolution with a channel for each place in the square.
  [[nodiscard]] Tensor as_pixel_shuffle(const Lowering& op) const {
    const bool channels_last = conv.window.channels_last;
    const Shape shape{conv.window.taps.elements() * conv.group_outputs, conv.group_inputs, 1, 1};
    const Tensor bias = op.inputs.size() > 2 ? tile(op[2], {conv.window.taps.elements()}) : Tensor();
    const Tensor squares = tessera::conv(op[0], reshape(transpose(op[1], {2, 3, 1, 0}), shape),
                                         {.bias = bias, .channels_last = channels_last});
    return depth_to_space(squares, conv.window.taps[0], {.channels_last = channels_last});
  }

  /// In as many passes as the loop limit calls for.
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    if (op.device.has_work_groups() && spreads_pixels_apart()) return as_pixel_shuffle(op);
    const std::int64_t taps = conv.window.taps.elements();
    Tensors inputs = op.inputs;
    for (Convolution part = conv;;) {
      part.first_channel = part.end_channel;
      part.end_channel =
          std::min(part.group_inputs, part.first_channel + glsl::max_loop_steps / taps * conv_step_channels);
      const bool is_last = part.end_channel == part.group_inputs;
      const auto products = static_cast<double>((part.end_channel - part.first_channel) * taps);
      glsl::Tuning tuning = tuning_for(op.device, part, op.shape(), part.first_channel == 0);
      const glsl::Traits traits{.reads = products,
                                .keeps_float32 = !is_last,
                                .stages_inputs = tuning.schedules.front().cooperates,
                                .flops = 2 * products};
      const auto sum = [part](glsl::Invocation& in, const glsl::Block& block) {
        return conv_block(part, in, block);
      };
      glsl::Kernel kernel = tuned(glsl::block_kernel(name, traits, sum), std::move(tuning));
      Tensor sums =
          graph::apply(std::move(kernel), inputs, op.shape(), is_last ? op.dtype() : DType::Float32);
      if (is_last) return sums;
      inputs = {op[0], op[1], std::move(sums)};
    }
  }

  [[nodiscard]] std::optional<Placement> place(const Signature& op, int input) const {
    if (input != 0) return std::nullopt;
    Placement placement = windowed_placement(op, conv.window);
    placement.axes[conv.window.channel_axis()].obstacle = Placement::reads_all;
    for (int spatial = 0; spatial < conv.window.rank() && conv.is_transposed; ++spatial) {
      // The same windows, seen from the other side.
      Placement::Axis& axis = placement.axes[conv.window.axis(spatial)];
      const double stride = axis.scale;
      axis = {.from = axis.from,
              .scale = 1 / stride,
              .offset = -axis.offset / stride,
              .resampled = axis.resampled,
              .before = (axis.after + stride - 1) / stride,
              .after = (axis.before + stride - 1) / stride,
              .growth = (static_cast<double>(output_padding[spatial]) - axis.growth) / stride};
    }
    return placement;
  }
};

Tensor convolve(const Conv& op, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  return graph::make(op, bias ? Tensors{x, weights, bias} : Tensors{x, weights});
}

template <class Options>
Options conv_options(Rest a) {
  return {.bias = a.tensor("bias"),
          .stride = a.integers("stride"),
          .padding = padding_pairs(a.integers("padding")),
          .dilation = a.integers("dilation"),
          .groups = a.integer("groups", 1),
          .channels_last = a.has("channels_last")};
}

OpResults call_conv_transpose(First x, Rest a) {
  auto options = conv_options<ConvTransposeOptions>(a);
  options.output_padding = a.integers("output_padding");
  return conv_transpose(x, a.tensor("weights"), options);
}

}  // namespace

Convolution ops::checked_convolution(std::string_view op, const Tensor& x, const Tensor& weights,
                                     const ConvOptions& options) {
  return checked_layer(op, x, weights, options, false);
}

Tensor conv(const Tensor& x, const Tensor& weights, const ConvOptions& options) {
  return convolve({"conv", checked_convolution("conv", x, weights, options)}, x, weights, options.bias);
}

Tensor conv_transpose(const Tensor& x, const Tensor& weights, const ConvTransposeOptions& options) {
  const std::string_view op = "conv_transpose";
  const Convolution checked = checked_layer(op, x, weights, options, true);
  const Shape extra = per_axis(op, "output_padding", options.output_padding, checked.window.rank(), 0);
  return convolve({op, checked, extra}, x, weights, options.bias);
}

OpEntries ops::conv_entries() {
  using enum Parameter::Kind;
  const std::vector plain{required(File, "weights"),
                          named(File, "bias"),
                          named(Integer, "stride").list(),
                          named(Integer, "padding").list(),
                          named(Integer, "dilation").list(),
                          named(Integer, "groups"),
                          flag("channels_last")};
  std::vector transposed = plain;
  transposed.insert(transposed.begin() + 4, named(Integer, "output_padding").list());
  return {
      {"conv", "Cross-correlation with weights [O, C / groups, kernel...]", plain,
       [](First x, Rest a) -> OpResults {
         return conv(x, a.tensor("weights"), conv_options<ConvOptions>(a));
       },
       Effect::Filters},
      {"conv_transpose", "Its transpose, with weights [C, O / groups, kernel...]", transposed,
       call_conv_transpose, Effect::Filters},
  };
}

}  // namespace tessera
