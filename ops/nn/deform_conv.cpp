// One pass samples every tap of every window, and a 1x1 convolution weighs the samples.

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>

#include "ops/nn/conv.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// Longer offsets are shortened, which keeps their integer arithmetic from overflowing.
constexpr std::int64_t longest_offset = std::int64_t{1} << 29;

/// The channels of the samples are [group, tap, channel of the group], so that neighbours share an offset.
/// The inputs are x, the offsets and, if there is one, the mask.
Value deformed_sample(const Convolution& conv, Invocation& in, const Index& at) {
  const Window& window = conv.window;
  const Shape& input = in.input_shape(0);
  const int channel_axis = window.channel_axis();
  const std::int64_t taps = window.taps.elements();
  const std::int64_t offset_groups = in.input_shape(1)[channel_axis] / (taps * window.rank());

  const Index parts = unflatten(at[channel_axis], {conv.groups, taps, conv.group_inputs});
  const Index tap = unflatten(parts[1], window.taps);
  const Coord channel = parts[0] * conv.group_inputs + parts[2];
  const Coord slot = channel / (input[channel_axis] / offset_groups) * taps + parts[1];

  Index first = with_coord(at, channel_axis, channel);
  glsl::Values fractions;
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    const Value offset = clamp(in.read(1, with_coord(at, channel_axis, slot * window.rank() + spatial)),
                               static_cast<float>(-longest_offset), static_cast<float>(longest_offset));
    Coord& position = first[window.axis(spatial)];
    position = window.position(spatial, position, tap[spatial]) +
               to_coord(convert(floor(offset), glsl::Type::Int), {-longest_offset, longest_offset});
    fractions.push_back(offset - floor(offset));
  }

  Value sum = 0.0F;
  for (int corner = 0; corner < 1 << window.rank(); ++corner) {
    Index source = first;
    Value weight = 1.0F;
    Value exists = true;
    for (int spatial = 0; spatial < window.rank(); ++spatial) {
      const int step = corner >> spatial & 1;
      Coord& position = source[window.axis(spatial)];
      position = position + step;
      weight = weight * (step == 1 ? fractions[spatial] : 1.0F - fractions[spatial]);
      exists = exists && inside(position, input[window.axis(spatial)]);
    }
    sum = multiply_add(weight, select(exists, in.read(0, source), 0.0F), sum);
  }
  return in.input_count() > 2 ? sum * in.read(2, with_coord(at, channel_axis, slot)) : sum;
}

/// Its inputs are x, the offsets and the mask if it has one; then the weights, and the bias if it has one.
struct DeformConv {
  static constexpr std::string_view name = "deform_conv";
  Convolution layer;
  bool has_mask;

  [[nodiscard]] int weights_input() const { return has_mask ? 3 : 2; }
  [[nodiscard]] Shape shape_of_samples(const Shape& input) const {
    const int axis = layer.window.channel_axis();
    return with_size(windows_in(name, input, layer.window), axis, input[axis] * layer.window.taps.elements());
  }

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    for (const Tensor& input : inputs) require_real(name, input);
    const Window& window = layer.window;
    const int axis = window.channel_axis();
    const Shape& input = inputs[0].shape();
    const Shape& offsets = inputs[1].shape();
    const Shape samples = shape_of_samples(input);
    check_shape(name, samples);

    const std::int64_t taps = window.taps.elements();
    const std::int64_t group_offsets = taps * window.rank();
    const std::int64_t groups = offsets.rank() == input.rank() ? offsets[axis] / group_offsets : 0;
    require(
        groups > 0 && input[axis] % groups == 0 &&
            offsets == with_size(samples, axis, groups * group_offsets),
        "{}: the offsets are {}, but must be {}, or have those channels for each of several groups of the "
        "{} of the input",
        name, offsets, with_size(samples, axis, group_offsets), input[axis]);
    const Shape mask = with_size(samples, axis, groups * taps);
    require(!has_mask || inputs[2].shape() == mask, "{}: the mask is {}, but the offsets {} call for {}",
            name, inputs[2].shape(), offsets, mask);
    return {with_size(samples, axis, layer.groups * layer.group_outputs),
            float_dtype(promote(inputs[0].dtype(), inputs[weights_input()].dtype()))};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const Window& window = layer.window;
    const auto corners = static_cast<double>(1 << window.rank());
    const glsl::Kernel sampling = glsl::map_kernel(
        name, {.cost = 8.0 * window.rank() + 3 * corners, .reads = corners},
        [layer = layer](Invocation& in, const Index& at) { return deformed_sample(layer, in, at); });
    const auto weights = op.inputs.begin() + weights_input();
    const Tensor samples =
        graph::apply(sampling, {op.inputs.begin(), weights}, shape_of_samples(op[0].shape()), DType::Float32);

    const std::int64_t outputs = weights->shape()[0];
    const std::int64_t taps = window.taps.elements();
    const Tensor by_tap = transpose(reshape(*weights, {outputs, layer.group_inputs, taps}), {0, 2, 1});
    const Shape pointwise =
        replace_axes(Shape::filled(window.rank(), 1), 0, 0, {outputs, taps * layer.group_inputs});
    return cast(conv(samples, reshape(by_tap, pointwise),
                     {.bias = weights + 1 == op.inputs.end() ? Tensor() : op.inputs.back(),
                      .groups = layer.groups,
                      .channels_last = window.channels_last}),
                op.dtype());
  }
};

}  // namespace

Tensor deform_conv(const Tensor& x, const Tensor& weights, const Tensor& offsets,
                   const DeformConvOptions& options) {
  const Convolution layer = checked_convolution(DeformConv::name, x, weights,
                                                {options.bias, options.stride, options.padding,
                                                 options.dilation, options.groups, options.channels_last});
  Tensors inputs{x, offsets};
  if (options.mask) inputs.push_back(options.mask);
  inputs.push_back(weights);
  if (options.bias) inputs.push_back(options.bias);
  return graph::make(DeformConv{layer, static_cast<bool>(options.mask)}, std::move(inputs));
}

OpEntries ops::deform_conv_entries() {
  using enum Parameter::Kind;
  return {
      {"deform_conv",
       "A convolution whose taps are moved by offsets",
       {required(File, "weights"), required(File, "offsets"), named(File, "mask"), named(File, "bias"),
        named(Integer, "stride").list(), named(Integer, "padding").list(), named(Integer, "dilation").list(),
        named(Integer, "groups"), flag("channels_last")},
       [](First x, Rest a) -> OpResults {
         return deform_conv(
             x, a.tensor("weights"), a.tensor("offsets"),
             {a.tensor("mask"), a.tensor("bias"), a.integers("stride"), padding_pairs(a.integers("padding")),
              a.integers("dilation"), a.integer("groups", 1), a.has("channels_last")});
       }},
  };
}

}  // namespace tessera
