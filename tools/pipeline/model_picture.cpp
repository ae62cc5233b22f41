#include "tools/pipeline/model_picture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <tessera/ops.hpp>

namespace tessera::pipeline {
namespace {

bool is_channel_axis(std::optional<std::int64_t> size) { return size && is_channel_count(*size); }

bool has_channels_first(ImageLayout layout) {
  return layout == ImageLayout::Nchw || layout == ImageLayout::Chw;
}

Tensor resized(const Tensor& picture, std::int64_t height, std::int64_t width, bool may_have_alpha) {
  const Shape& shape = picture.shape();
  if (shape[0] == height && shape[1] == width) return picture;
  return resize(picture, {.axes = {0, 1},
                          .sizes = {height, width},
                          .antialias = true,
                          .alpha_axis = may_have_alpha && shape[2] == 4 ? std::optional(2) : std::nullopt});
}

/// Whether a result of this size has about the proportions of the picture that the model took.
bool has_proportions(std::int64_t height, std::int64_t width, std::int64_t fed_height,
                     std::int64_t fed_width) {
  const double ratio = static_cast<double>(height * fed_width) / static_cast<double>(width * fed_height);
  return std::abs(ratio - 1) < 0.1;
}

/// An output as [H, W, C], or no tensor if it is not like an image.
Tensor as_rows_and_columns(const Tensor& output, const PicturePort& port, const Shape& fed,
                           bool any_channels) {
  const int rank = output.rank();
  if (rank < 2 || rank > 4 || (rank == 4 && output.shape()[0] != 1) || output.shape().elements() == 0)
    return {};
  const Tensor planes = rank == 4 ? squeeze(output, {0}) : rank == 2 ? unsqueeze(output, {0}) : output;
  const Shape& shape = planes.shape();
  const std::int64_t fed_height = fed[port.row_axis()];
  const std::int64_t fed_width = fed[port.row_axis() + 1];

  for (const bool channels_first : {has_channels_first(port.layout), !has_channels_first(port.layout)}) {
    const int row_axis = channels_first ? 1 : 0;
    const std::int64_t height = shape[row_axis];
    const std::int64_t width = shape[row_axis + 1];
    const std::int64_t channels = shape[channels_first ? 0 : 2];
    // Lists of scores and boxes have few columns too, so the proportions decide.
    const bool proportional =
        has_proportions(height, width, fed_height, fed_width) && (height * width > 1 || fed_height == 1);
    const bool plainly_a_picture = rank == 4 && std::min(height, width) > 4;
    if ((channels <= 4 || any_channels) && (proportional || plainly_a_picture)) {
      return channels_first ? transpose(planes, {1, 2, 0}) : planes;
    }
  }
  return {};
}

/// The part of `length` elements that covers `count` from `first`, out of `whole`.
Slice share_of(std::int64_t length, std::int64_t first, std::int64_t count, std::int64_t whole) {
  return {first * length / whole, ((first + count) * length + whole - 1) / whole};
}

/// An automatic range is that of the part that is `shown`.
Tensor to_unit_range(const Tensor& values, const Tensor& shown, const ModelOptions& options) {
  const Tensor x = cast(values, DType::Float32);
  if (options.auto_range) {
    const Tensor least = cast(min(shown), DType::Float32);
    return (x - least) / maximum(cast(max(shown), DType::Float32) - least, std::numeric_limits<float>::min());
  }
  if (!options.out_range.empty())
    return (x - options.out_range[0]) / (options.out_range[1] - options.out_range[0]);
  return values.dtype() == DType::UInt8 ? x / 255 : x;
}

}  // namespace

int PicturePort::row_axis() const {
  return layout == ImageLayout::Nchw ? 2 : layout == ImageLayout::Hwc ? 0 : 1;
}

PicturePort picture_port(const models::Port& port) {
  PicturePort picture{.dtype = port.dtype, .quantization = port.quantization};
  if (!port.shape) return picture;
  const std::vector<models::Dimension>& axes = *port.shape;
  const std::size_t rank = axes.size();
  if (rank == 3 || rank == 4) {
    const std::optional<std::int64_t> first = axes[rank - 3].size;
    const std::optional<std::int64_t> last = axes[rank - 1].size;
    const bool channels_last = !is_channel_axis(first) && (is_channel_axis(last) || (first && !last));
    // With nothing to go by, rank 4 is a batch of colour pictures and rank 3 a batch of grey ones.
    const std::int64_t channels = (channels_last ? last : first).value_or(rank == 4 || channels_last ? 3 : 1);
    if (is_channel_axis(channels)) {
      picture.layout = rank == 4 ? (channels_last ? ImageLayout::Nhwc : ImageLayout::Nchw)
                                 : (channels_last ? ImageLayout::Hwc : ImageLayout::Chw);
      picture.channels = static_cast<int>(channels);
      picture.height = axes[picture.row_axis()].size;
      picture.width = axes[picture.row_axis() + 1].size;
      return picture;
    }
  }
  throw Error(
      ErrorCode::InvalidArgument,
      fmt::format("the model takes {}, which is not a picture of 1, 3 or 4 channels; give it an .npy file",
                  to_string(port)));
}

Letterbox sized_for(const Value& input, const PicturePort& port, const ModelOptions& options) {
  const Shape& shape = input.tensor.shape();
  const auto height = static_cast<int>(options.keep_size ? shape[0] : port.height.value_or(shape[0]));
  const auto width = static_cast<int>(options.keep_size ? shape[1] : port.width.value_or(shape[1]));
  if (options.letterbox) {
    // The grey that YOLO is trained with.
    return letterbox(input.tensor, {.width = width,
                                    .height = height,
                                    .layout = ImageLayout::Hwc,
                                    .antialias = true,
                                    .fill = 114.0F / 255,
                                    .alpha_axis = input.alpha_axis()});
  }
  Tensor picture = resized(input.tensor, height, width, !input.has_fourth_band);
  const auto lack = [&](std::int64_t side) {
    return (options.pad_to - side % options.pad_to) % options.pad_to;
  };
  if (lack(height) + lack(width) > 0)
    picture = pad(picture, {{0, lack(height)}, {0, lack(width)}, 0}, {.mode = PadMode::Edge});
  return {picture, {.width = width, .height = height}};
}

float usual_scale(const PicturePort& port, const ModelOptions& options) {
  return is_float(port.dtype) || (port.quantization && options.normalises()) ? 1.0F / 255 : 1;
}

PixelScale pixel_scale(const PicturePort& port, const ModelOptions& options) {
  const auto channels = static_cast<std::size_t>(port.channels);
  for (const auto& [flag, list] : {std::pair{"--mean", &options.mean}, {"--std", &options.deviation}}) {
    if (list->size() != 1 && list->size() != channels) {
      fail_usage("{} has {} numbers, but the model takes {} channel(s)", flag, list->size(), channels);
    }
  }
  const bool bgr = options.bgr && channels > 1;
  const float scale = options.scale.value_or(usual_scale(port, options));
  PixelScale pixels;
  for (std::size_t colour = 0; colour < channels; ++colour) {
    const std::size_t channel = bgr && colour < 3 ? 2 - colour : colour;
    const float deviation = options.deviation[channel % options.deviation.size()];
    pixels.scale.push_back(deviation / scale);
    pixels.bias.push_back(-options.mean[channel % options.mean.size()] / deviation);
  }
  return pixels;
}

Tensor to_model(const Tensor& picture, const PicturePort& port, const ModelOptions& options,
                const std::vector<Tensor>& live) {
  ImageOptions image{.layout = port.layout};
  if (options.bgr && port.channels > 1)
    image.order = port.channels == 4 ? ChannelOrder::Bgra : ChannelOrder::Bgr;
  if (live.empty()) image.pixels = pixel_scale(port, options);
  Tensor values = from_image(live.empty() ? picture : picture / live[0] + live[1], image);
  if (is_float(port.dtype)) return values;
  if (const auto& quantization = port.quantization) {
    // Without a normalisation, the pixels span the integers' range, as such a model was calibrated for.
    const auto [step, zero_point, low, high] = *quantization;
    values = options.normalises() ? values / step + zero_point
                                  : values * (static_cast<float>(high - low) / 255) + low;
    return cast(clip(round(values), low, high), port.dtype);
  }
  return cast(round(port.dtype == DType::UInt8 ? clip(values, 0, 255) : values), port.dtype);
}

Value from_model(const Tensor& output, const PicturePort& port, const Feed& fed,
                 const ModelOptions& options) {
  const Shape& original = fed.original;
  Tensor picture = as_rows_and_columns(output, port, fed.shape, options.channel.has_value());
  if (!picture) return {output};
  if (const std::int64_t channels = picture.shape()[2]; options.channel) {
    if (*options.channel >= channels) {
      fail_usage("--channel {}: the output {} has channels 0 to {}", *options.channel,
                 to_string(output.shape()), channels - 1);
    }
    picture = slice(picture, 2, {options.channel, *options.channel + 1});
  } else if (options.bgr && channels >= 3) {
    const Tensor rgb = slice(picture, 2, {.start = 2, .step = -1});
    picture = channels == 3 ? rgb : concat({rgb, slice(picture, 2, {.start = 3})}, 2);
  }

  // Wide integers are labels, unless they are given a range.
  const bool labels = is_integer(output.dtype()) && output.dtype() != DType::UInt8 &&
                      options.out_range.empty() && !options.auto_range;
  // Four channels that were made from fewer may as well be the scores of four classes.
  const bool had_alpha = original.rank() == 3 && original[2] == 4;
  const auto at_size = [&](const Tensor& x, std::int64_t height, std::int64_t width) {
    return labels
               ? resize(x,
                        {.axes = {0, 1}, .sizes = {height, width}, .interpolation = Interpolation::Nearest})
               : resized(x, height, width, had_alpha);
  };
  const std::int64_t fed_height = fed.shape[port.row_axis()];
  const std::int64_t fed_width = fed.shape[port.row_axis() + 1];
  const auto cropped = [&](const Tensor& x) {
    return slice(x, {share_of(x.shape()[0], fed.content.y, fed.content.height, fed_height),
                     share_of(x.shape()[1], fed.content.x, fed.content.width, fed_width)});
  };
  const bool is_framed = fed.content.height != fed_height || fed.content.width != fed_width;
  if (!labels) picture = to_unit_range(picture, is_framed ? cropped(picture) : picture, options);
  // The picture's edge may pass through the pixels of a coarse result, so that is enlarged before it is cut.
  if (is_framed && options.resize_back && picture.shape()[0] < fed_height)
    picture = at_size(picture, fed_height, fed_width);
  if (is_framed) picture = cropped(picture);
  if (options.resize_back) picture = at_size(picture, original[0], original[1]);
  return {picture, !labels && is_channel_count(picture.shape()[2])};
}

}  // namespace tessera::pipeline
