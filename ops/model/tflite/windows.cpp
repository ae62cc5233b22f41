// Builtin layers that have their channels last: convolution, pooling, resizing and the fully connected one.

#include "ops/model/tflite/windows.hpp"

#include <array>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/model/tflite/layer.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::models::detail::tflite {
namespace {

constexpr std::int64_t valid_padding = 1;

/// Of the windows that start `stride` apart along an axis of this size. The larger half comes last.
Padding same_padding(std::int64_t size, std::int64_t stride, std::int64_t extent) {
  const std::int64_t total = std::max<std::int64_t>((ceil_div(size, stride) - 1) * stride + extent - size, 0);
  return {total / 2, total - total / 2};
}

std::vector<Padding> padding_for(const Call& call, const Integers& stride, const Integers& extents) {
  std::vector<Padding> padding(stride.size());
  for (int i = 0; i < std::ssize(stride) && pads_to_same(call); ++i)
    padding[i] = same_padding(call[0].shape()[i + 1], stride[i], extents[i]);
  return padding;
}

/// How far the dilated weights of the second input reach along each spatial axis.
Integers kernel_extents(const Call& call, Integers dilation) {
  const Shape& weights = call[1].shape();
  require(weights.rank() == call[0].rank() && weights.elements() > 0,
          "the weights {} do not suit the input {}", weights, call[0].shape());
  for (int i = 0; i < std::ssize(dilation); ++i) dilation[i] = (weights[i + 2] - 1) * dilation[i] + 1;
  return dilation;
}

Results convolve(const Call& call) {
  const Integers stride = spatial_option(call, "stride");
  const Integers dilation = spatial_option(call, "dilation", 1);
  std::vector<Padding> padding = padding_for(call, stride, kernel_extents(call, dilation));
  if (const Integers margins = call.integers("margins"); !margins.empty())
    padding = {{margins[0], margins[1]}, {margins[2], margins[3]}};
  return conv(call[0], call[1],
              {.bias = call.optional(2),
               .stride = stride,
               .padding = padding,
               .dilation = dilation,
               .groups = call[0].shape()[-1] / call[1].shape()[1],
               .channels_last = true});
}

/// The last input is the shape of the result, of which a convolution would give the input's.
Results convolve_transposed(const Call& call) {
  ConvTransposeOptions options{.bias = call.optional(2),
                               .stride = spatial_option(call, "stride"),
                               .dilation = spatial_option(call, "dilation", 1),
                               .channels_last = true};
  const Integers extents = kernel_extents(call, options.dilation);
  const Shape& input = call[0].shape();
  const Shape result(call.integers("shape", 3));
  require(result.rank() == input.rank() && result.elements() > 0, "the input {} cannot give {}", input,
          result);
  for (int i = 0; i < std::ssize(extents); ++i) {
    const std::int64_t size = result[i + 1];
    const std::int64_t stride = options.stride[i];
    const Padding padding = pads_to_same(call) ? same_padding(size, stride, extents[i]) : Padding();
    const std::int64_t unreached =
        size + padding.before + padding.after - (input[i + 1] - 1) * stride - extents[i];
    require(unreached >= 0 && unreached < stride, "the input {} cannot give {}", input, result);
    options.padding.push_back(padding);
    options.output_padding.push_back(unreached);
  }
  return conv_transpose(call[0], call[1], options);
}

Results multiply_rows(const Call& call) {
  require(call[1].rank() == 2, "the weights {} must have rank 2", call[1].shape());
  const Tensor rows = call.flag("keeps_rank") ? call[0] : reshape(call[0], {-1, call[1].shape()[1]});
  const Tensor product = matmul(rows, call[1], {.transpose_b = true});
  return call.has(2) ? product + call.reshaped(2, {call[2].shape().elements()}) : product;
}

constexpr Operator convolution{.apply = convolve};
constexpr Operator transposed_convolution{.apply = convolve_transposed, .uses = "ddds"};
constexpr Operator dense_product{.apply = multiply_rows};

/// `Order` takes the weights to [O, C / groups, kernel...].
template <int... Order>
Outputs convolution_layer(Layer& layer) {
  Node node = layer.node();
  node.op = &convolution;
  node.inputs = {layer.real(0), layer.weights(1, {Order...}), layer.bias(2, 0, 1)};
  const std::optional<Margins>& margins = layer.scope().margins(layer.input_index(0));
  if (margins && sizeof...(Order) == 4 && layer.integer("padding") == valid_padding) {
    node.inputs[0] = margins->picture;
    node.attributes["margins"] = margins->amounts;
  }
  return layer.add(std::move(node), 1);
}

/// Here it takes them to [C, O, kernel...].
template <int... Order>
Outputs transposed_layer(Layer& layer) {
  return layer.apply(transposed_convolution,
                     {layer.real(2), layer.weights(1, {Order...}), layer.bias(3, 2, 1), layer.stored(0)});
}

Outputs fully_connected(Layer& layer) {
  if (layer.integer("is_shuffled") != 0) return layer.refuse("with shuffled weights");
  return layer.apply(dense_product, {layer.real(0), layer.weights(1), layer.bias(2, 0, 1)});
}

Tensor window_means(const Call& call, const Tensor& x) {
  return average_pool(x, spatial_option(call, "window"), pooling_options(call));
}

Results window_maxima(const Call& call) {
  return max_pool(call[0], spatial_option(call, "window"), pooling_options(call));
}

Outputs resized(Layer& layer) {
  const bool is_linear = layer.node().type == "RESIZE_BILINEAR";
  const bool aligns = layer.integer("align_corners") != 0;
  const bool centres = layer.integer("half_pixel") != 0;
  if (aligns && centres) return layer.refuse("with both aligned corners and half pixels");
  const char* const half_pixel = is_linear ? "half_pixel" : "tf_half_pixel_for_nn";
  return layer.add("Resize", {layer.real(0), no_value, no_value, layer.stored(1)},
                   {{"axes", Integers{1, 2}},
                    {"mode", is_linear ? "linear" : "nearest"},
                    {"coordinate_transformation_mode", aligns    ? "align_corners"
                                                       : centres ? half_pixel
                                                                 : "asymmetric"},
                    {"nearest_mode", aligns ? "round_prefer_ceil" : "floor"}});
}

/// Its alpha is not divided by the size of the window.
Results normalise_locally(const Call& call) {
  const std::int64_t size = 2 * std::min(call.integer("radius", 0), call[0].shape()[-1]) + 1;
  return local_response_norm(call[0], size,
                             {.alpha = call.real("alpha", 0) * static_cast<float>(size),
                              .beta = call.real("beta", 0),
                              .bias = call.real("bias", 0),
                              .channels_last = true});
}

template <Tensor (*Op)(const Tensor&, std::int64_t, const BlockOptions&)>
Results move_blocks(const Call& call) {
  return Op(call[0], call.integer("block", 0), {.channels_last = true});
}

constexpr auto window_table = std::to_array<Translation>({
    {"AVERAGE_POOL_2D", [](const Call& c) -> Results { return window_means(c, c[0]); }},
    {"CONV_2D", convolution_layer<0, 3, 1, 2>},
    {"CONV_3D", convolution_layer<4, 3, 0, 1, 2>},
    {"CONV_3D_TRANSPOSE", transposed_layer<4, 3, 0, 1, 2>},
    {"DEPTHWISE_CONV_2D", convolution_layer<3, 0, 1, 2>},
    {"DEPTH_TO_SPACE", move_blocks<depth_to_space>},
    {"FULLY_CONNECTED", fully_connected},
    {"L2_POOL_2D", [](const Call& c) -> Results { return sqrt(window_means(c, square(c[0]))); }},
    {"LOCAL_RESPONSE_NORMALIZATION", normalise_locally},
    {"MAX_POOL_2D", window_maxima},
    {"RESIZE_BILINEAR", resized},
    {"RESIZE_NEAREST_NEIGHBOR", resized},
    {"SPACE_TO_DEPTH", move_blocks<space_to_depth>},
    {"TRANSPOSE_CONV", transposed_layer<3, 0, 1, 2>},
});

}  // namespace

Integers spatial_option(const Call& call, std::string_view name, std::int64_t otherwise) {
  const std::string_view axes = call.node().type.starts_with("CONV_3D") ? "dhw" : "hw";
  require(call[0].rank() == std::ssize(axes) + 2, "the input {} must have rank {}", call[0].shape(),
          axes.size() + 2);
  Integers numbers;
  for (const char axis : axes) {
    numbers.push_back(call.integer(fmt::format("{}_{}", name, axis), otherwise));
    require(numbers.back() > 0, "a {} cannot be {}", name, numbers.back());
  }
  return numbers;
}

bool pads_to_same(const Call& call) {
  const std::int64_t padding = call.integer("padding", 0);
  require(padding == 0 || padding == valid_padding, "its padding is neither SAME nor VALID");
  return padding == 0;
}

PoolOptions pooling_options(const Call& call) {
  const Integers stride = spatial_option(call, "stride");
  return {.stride = stride,
          .padding = padding_for(call, stride, spatial_option(call, "window")),
          .channels_last = true};
}

std::span<const Translation> window_translations() { return window_table; }

}  // namespace tessera::models::detail::tflite
