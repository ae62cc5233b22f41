// Convolution and pooling, on [N, C, spatial...].

#include <algorithm>
#include <array>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>

#include "ops/model/operator.hpp"
#include "ops/model/operators/shared.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::models::detail {
namespace {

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

/// How a convolution or a pooling slides over each spatial axis, with `auto_pad` worked out.
struct Window {
  Integers kernel;
  Integers stride;
  Integers dilation;
  std::vector<Padding> padding;
  Integers output_padding;  ///< Of ConvTranspose.

  [[nodiscard]] std::int64_t extent(std::size_t axis) const {
    return (kernel[axis] - 1) * dilation[axis] + 1;
  }
};

Window window_of(const Call& call) {
  const Shape& input = call[0].shape();
  require(input.rank() > 2, "the input {} has no spatial axis", input);
  const auto axes = static_cast<std::size_t>(input.rank() - 2);
  Window window{.stride = spatial_list(call, "strides", axes, 1),
                .dilation = spatial_list(call, "dilations", axes, 1),
                .output_padding = spatial_list(call, "output_padding", axes, 0)};
  if (call.node().type.find("Conv") != std::string::npos) {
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

Results deformable_convolution(const Call& call) {
  const Window window = window_of(call);
  const Shape& offsets = call[2].shape();
  const std::int64_t groups = call.integer("offset_group", 1);
  const std::int64_t each = Shape(window.kernel).elements() * std::ssize(window.kernel);
  require(offsets.rank() > 1 && offsets[1] / each == groups,
          "the offsets {} must have {} channels for each of {} groups", offsets, each, groups);
  return deform_conv(call[0], call[1], call[2],
                     {.mask = call.optional(4),
                      .bias = call.optional(3),
                      .stride = window.stride,
                      .padding = window.padding,
                      .dilation = window.dilation,
                      .groups = call.integer("group", 1)});
}

Results columns_to_image(const Call& call) {
  const Shape sizes(call.setting(1).values<std::int64_t>());
  const Integers block = call.setting(2).values<std::int64_t>();
  const std::size_t axes = block.size();
  require(std::ssize(block) == sizes.rank(), "the block has {} axes, but the image is {}", axes, sizes);
  const Integers pads = spatial_list(call, "pads", 2 * axes, 0);
  Col2ImOptions options{.stride = spatial_list(call, "strides", axes, 1),
                        .dilation = spatial_list(call, "dilations", axes, 1)};
  for (std::size_t i = 0; i < axes; ++i) options.padding.emplace_back(pads[i], pads[axes + i]);
  return cast(col2im(call[0], sizes, block, options), call[0].dtype());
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

float order_of_norm(const Call& call) {
  return call.node().opset < 2 ? call.real("p", 2) : static_cast<float>(call.integer("p", 2));
}

Results norm_pooling(const Call& call) {
  const Window window = window_of(call);
  return lp_pool(call[0], window.kernel, order_of_norm(call), pool_options(call, window));
}

Results global_norm_pooling(const Call& call) {
  const Shape& shape = call[0].shape();
  require(shape.rank() > 2, "the input {} has no spatial axis", shape);
  const std::int64_t pixels = elements_between(shape, 2, shape.rank());
  const Tensor norms = lp_pool(reshape(call[0], {shape[0], shape[1], pixels}), {pixels}, order_of_norm(call));
  return reshape(norms, with_trailing_axes(norms.shape(), shape.rank()));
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

/// The indices are positions in the result, also where its shape is given. Only so does it undo a MaxPool
/// that dropped the last rows of its input.
Results max_unpooling(const Call& call) {
  const Window window = window_of(call);
  Shape shape = call[0].shape();
  require(call[1].shape() == shape, "the indices {} must have the shape of the input {}", call[1].shape(),
          shape);
  for (std::size_t i = 0; i < window.kernel.size(); ++i) {
    std::int64_t& size = shape[static_cast<int>(i) + 2];
    size =
        (size - 1) * window.stride[i] + window.extent(i) - window.padding[i].before - window.padding[i].after;
  }
  if (call.has(2)) shape = Shape(call.setting(2).values<std::int64_t>());
  const Shape listed{call[0].shape().elements()};
  const Tensor blank = zeros(call.engine(), {shape.elements()}, call[0].dtype());
  return reshape(scatter_elements(blank, reshape(call[1], listed), reshape(call[0], listed)), shape);
}

constexpr auto window_table = std::to_array<Operator>({
    {"AveragePool", average_pooling},
    {"Col2Im", columns_to_image, "dss"},
    {"Conv", convolution},
    {"ConvTranspose", transposed_convolution},
    {"DeformConv", deformable_convolution},
    {"GlobalAveragePool", [](const Call& c) -> Results { return global_average_pool(c[0]); }},
    {"GlobalLpPool", global_norm_pooling},
    {"GlobalMaxPool", [](const Call& c) -> Results { return global_max_pool(c[0]); }},
    {"LpPool", norm_pooling},
    {"MaxPool", max_pooling},
    {"MaxUnpool", max_unpooling, "dds"},
});

}  // namespace

Results convolution(const Call& call) {
  const Window window = window_of(call);
  return conv(call[0], call[1],
              {.bias = call.optional(2),
               .stride = window.stride,
               .padding = window.padding,
               .dilation = window.dilation,
               .groups = call.integer("group", 1)});
}

std::span<const Operator> window_operators() { return window_table; }

}  // namespace tessera::models::detail
