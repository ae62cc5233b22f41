// Operators on [N, C, spatial...]: convolution, pooling, normalisation and resampling.

#include <algorithm>
#include <array>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/resample.hpp>

#include "ops/onnx/operator.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::onnx::detail {
namespace {

// ---- Windows.

enum class AutoPad { Explicit, Valid, SameUpper, SameLower };

/// An attribute with `count` entries, each of which is `least` by default.
Integers spatial_list(const Call& call, std::string_view attribute, std::size_t count, std::int64_t least) {
  Integers list = call.integers(attribute);
  if (list.empty()) list.assign(count, least);
  require(list.size() == count, "{} has {} entries, but the input {} calls for {}", attribute, list.size(),
          call[0].shape(), count);
  for (const std::int64_t entry : list) {
    require(entry >= least && entry <= max_elements, "{} has the entry {}, which is out of range", attribute,
            entry);
  }
  return list;
}

Padding halves(std::int64_t total, bool larger_half_last) {
  const std::int64_t before = larger_half_last ? total / 2 : total - total / 2;
  return {before, total - before};
}

Results convolution(const Call& call) {
  const Window window = window_of(call);
  return conv(call[0], call[1],
              {.bias = call.optional(2),
               .stride = window.stride,
               .padding = window.padding,
               .dilation = window.dilation,
               .groups = call.integer("group", 1)});
}

Results transposed_convolution(const Call& call) {
  const Window window = window_of(call);
  return conv_transpose(call[0], call[1],
                        {.bias = call.optional(2),
                         .stride = window.stride,
                         .padding = window.padding,
                         .output_padding = window.output_padding,
                         .dilation = window.dilation,
                         .groups = call.integer("group", 1)});
}

PoolOptions pool_options(const Call& call, const Window& window) {
  return {.stride = window.stride,
          .padding = window.padding,
          .dilation = window.dilation,
          .ceil_mode = call.flag("ceil_mode"),
          .count_include_pad = call.flag("count_include_pad")};
}

Results average_pooling(const Call& call) {
  const Window window = window_of(call);
  return average_pool(call[0], window.kernel, pool_options(call, window));
}

/// The same positions in `shape`, counted with the first spatial axis changing fastest.
Tensor column_major(const Tensor& positions, const Shape& shape) {
  const int rank = shape.rank();
  Tensor result = positions - mod(positions, elements_between(shape, 2, rank));
  for (int axis = 2; axis < rank; ++axis) {
    const Tensor coordinate =
        mod(floor_divide(positions, elements_between(shape, axis + 1, rank)), shape[axis]);
    result += coordinate * elements_between(shape, 2, axis);
  }
  return result;
}

Results max_pooling(const Call& call) {
  const Window window = window_of(call);
  if (call.node().output(1) == no_value) return max_pool(call[0], window.kernel, pool_options(call, window));
  const auto [values, indices] = max_pool_with_indices(call[0], window.kernel, pool_options(call, window));
  return {values,
          cast(call.flag("storage_order") ? column_major(indices, call[0].shape()) : indices, DType::Int64)};
}

// ---- Normalisation.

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
  const AxesOrAll axes = axes_or_all(call.node().attribute<Integers>("axes", {0, 2, 3}), x.rank());
  const Tensor deviation = sqrt(variance(x, axes, {.keep_dims = true}));
  return cast((x - mean(x, axes, {.keep_dims = true})) / (deviation + 1e-9F), call[0].dtype());
}

Results local_response(const Call& call) {
  return local_response_norm(
      call[0], call.integer("size", 0),
      {.alpha = call.real("alpha", 1e-4F), .beta = call.real("beta", 0.75F), .bias = call.real("bias", 1)});
}

// ---- Resampling.

Interpolation interpolation_of(const Call& call, Interpolation otherwise) {
  return call.choice<Interpolation>("mode", {{"", otherwise},
                                             {"nearest", Interpolation::Nearest},
                                             {"linear", Interpolation::Linear},
                                             {"bilinear", Interpolation::Linear},
                                             {"cubic", Interpolation::Cubic},
                                             {"bicubic", Interpolation::Cubic}});
}

/// Upsample, and the Resize of opset 10.
Results scale_axes(const Call& call) {
  ResizeOptions options{.scales = call.reals("scales", 1),
                        .interpolation = interpolation_of(call, Interpolation::Nearest),
                        .coordinates = CoordinateMode::Asymmetric,
                        .nearest = NearestMode::Floor};
  if (call.has("height_scale"))
    options.scales = {1, 1, call.real("height_scale", 1), call.real("width_scale", 1)};
  const bool shrinks = std::ranges::any_of(options.scales, [](float scale) { return scale < 1; });
  if (!shrinks || options.interpolation != Interpolation::Nearest) return resize(call[0], options);

  // Along the axes that shrink, positions round up.
  ResizeOptions shrinking = options;
  shrinking.nearest = NearestMode::Ceil;
  for (float& scale : shrinking.scales) scale = std::min(scale, 1.0F);
  for (float& scale : options.scales) scale = std::max(scale, 1.0F);
  return resize(resize(call[0], shrinking), options);
}

Results resize_axes(const Call& call) {
  if (call.node().opset < 11) return scale_axes(call);
  ResizeOptions options{
      .axes = axes_or_all(call.integers("axes"), call[0].rank()),
      .sizes = call.integers("sizes", 3),
      .interpolation = interpolation_of(call, Interpolation::Nearest),
      .coordinates = call.choice<CoordinateMode>(
          "coordinate_transformation_mode", {{"half_pixel", CoordinateMode::HalfPixel},
                                             {"half_pixel_symmetric", CoordinateMode::HalfPixelSymmetric},
                                             {"pytorch_half_pixel", CoordinateMode::PytorchHalfPixel},
                                             {"tf_half_pixel_for_nn", CoordinateMode::TfHalfPixelForNn},
                                             {"align_corners", CoordinateMode::AlignCorners},
                                             {"asymmetric", CoordinateMode::Asymmetric},
                                             {"tf_crop_and_resize", CoordinateMode::TfCropAndResize}}),
      .nearest =
          call.choice<NearestMode>("nearest_mode", {{"round_prefer_floor", NearestMode::RoundPreferFloor},
                                                    {"round_prefer_ceil", NearestMode::RoundPreferCeil},
                                                    {"floor", NearestMode::Floor},
                                                    {"ceil", NearestMode::Ceil}}),
      .antialias = call.flag("antialias"),
      .exclude_outside = call.flag("exclude_outside"),
      .cubic_coefficient = call.real("cubic_coeff_a", -0.75F),
      .extrapolation_value = call.real("extrapolation_value", 0)};
  if (options.sizes.empty()) {
    options.scales = call.reals("scales", 2);
  } else {
    options.aspect =
        call.choice<AspectPolicy>("keep_aspect_ratio_policy", {{"stretch", AspectPolicy::Stretch},
                                                               {"not_larger", AspectPolicy::NotLarger},
                                                               {"not_smaller", AspectPolicy::NotSmaller}});
  }
  if (options.coordinates == CoordinateMode::TfCropAndResize) options.roi = call.reals("roi", 1);
  return resize(call[0], options);
}

Results sample_grid(const Call& call) {
  const auto padding = call.choice<GridPadding>("padding_mode", {{"zeros", GridPadding::Zeros},
                                                                 {"border", GridPadding::Border},
                                                                 {"reflection", GridPadding::Reflection}});
  return grid_sample(call[0], call[1],
                     {.interpolation = interpolation_of(call, Interpolation::Linear),
                      .padding = padding,
                      .align_corners = call.flag("align_corners")});
}

constexpr auto operators = std::to_array<Operator>({
    {"AveragePool", average_pooling},
    {"BatchNormalization", batch_normalisation},
    {"Conv", convolution},
    {"ConvTranspose", transposed_convolution},
    {"GlobalAveragePool", [](const Call& c) -> Results { return global_average_pool(c[0]); }},
    {"GlobalMaxPool", [](const Call& c) -> Results { return global_max_pool(c[0]); }},
    {"GridSample", sample_grid},
    {"GroupNormalization", group_normalisation},
    {"InstanceNormalization", instance_normalisation},
    {"LRN", local_response},
    {"LayerNormalization", layer_normalisation},
    {"MaxPool", max_pooling},
    {"MeanVarianceNormalization", standardisation},
    {"RMSNormalization", rms_normalisation},
    {"Resize", resize_axes, "dsss"},
    {"Upsample", scale_axes, "ds"},
});

}  // namespace

constinit const Operator channel_affine{"BatchNormalization", scale_and_shift};

Window window_of(const Call& call) {
  const Shape& input = call[0].shape();
  require(input.rank() > 2, "the input {} has no spatial axis", input);
  const auto axes = static_cast<std::size_t>(input.rank() - 2);
  Window window{.stride = spatial_list(call, "strides", axes, 1),
                .dilation = spatial_list(call, "dilations", axes, 1),
                .output_padding = spatial_list(call, "output_padding", axes, 0)};
  if (call.node().type.starts_with("Conv")) {
    const Shape& weights = call[1].shape();
    require(weights.rank() == input.rank() && weights.elements() > 0,
            "the weights {} do not suit the input {}", weights, input);
    window.kernel.assign(weights.begin() + 2, weights.end());
  } else {
    require(call.has("kernel_shape"), "the attribute 'kernel_shape' is missing");
    window.kernel = spatial_list(call, "kernel_shape", axes, 1);
  }

  const auto auto_pad = call.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Explicit},
                                                          {"VALID", AutoPad::Valid},
                                                          {"SAME_UPPER", AutoPad::SameUpper},
                                                          {"SAME_LOWER", AutoPad::SameLower}});
  const bool same = auto_pad == AutoPad::SameUpper || auto_pad == AutoPad::SameLower;
  const Integers pads =
      auto_pad == AutoPad::Explicit ? spatial_list(call, "pads", 2 * axes, 0) : Integers(2 * axes);
  // Some exporters put the batch and the channels in front of the output's spatial sizes.
  const std::size_t listed = call.integers("output_shape").size();
  const Integers output =
      listed == 0 ? Integers{} : spatial_list(call, "output_shape", listed == axes + 2 ? listed : axes, 0);

  for (std::size_t i = 0; i < axes; ++i) {
    const std::int64_t size = input[static_cast<int>(i) + 2];
    const std::int64_t stride = window.stride[i];
    Padding& padding = window.padding.emplace_back(Padding{pads[i], pads[axes + i]});
    if (call.node().type == "ConvTranspose" && (same || !output.empty())) {
      const std::int64_t wanted = output.empty() ? size * stride : output[output.size() - axes + i];
      const std::int64_t excess = (size - 1) * stride + window.extent(i) + window.output_padding[i] - wanted;
      padding = halves(std::max<std::int64_t>(excess, 0), auto_pad == AutoPad::SameUpper);
      window.output_padding[i] -= std::min<std::int64_t>(excess, 0);
    } else if (same) {
      const std::int64_t lacking = (ceil_div(size, stride) - 1) * stride + window.extent(i) - size;
      padding = halves(std::max<std::int64_t>(lacking, 0), auto_pad == AutoPad::SameUpper);
    }
  }
  return window;
}

std::span<const Operator> layer_operators() { return operators; }

}  // namespace tessera::onnx::detail
