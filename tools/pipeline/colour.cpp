#include "tools/pipeline/colour.hpp"

#include <cmath>

#include <tessera/ops.hpp>

namespace tessera::pipeline {
namespace {

Tensor first_channels(const Tensor& picture, int count) { return slice(picture, 2, {.stop = count}); }

Tensor to_rgb(const Tensor& colour) {
  return broadcast_to(colour, {colour.shape()[0], colour.shape()[1], 3});
}

Tensor luma_of(const Tensor& rgb) { return from_image(rgb, {.order = ChannelOrder::Grey}); }

/// The picture as it lies under a result of this shape. A model with strides may lose or gain part of a pixel
/// at the end, so merely stretching the picture would shift it.
Tensor laid_under(const Tensor& picture, const Shape& result, const Placement& placement) {
  const Tensor turned = placement.axes[0].from == 1 ? transpose(picture, {1, 0, 2}) : picture;
  ResizeOptions options{.axes = {0, 1}};
  if (picture.shape()[2] == 4) options.alpha_axis = 2;
  std::vector<Padding> padding(3);
  bool is_stretched = true;
  for (const int side : {0, 1}) {
    const Placement::Axis& axis = placement.axes[side];
    const std::int64_t length = turned.shape()[side];
    const double span = axis.scale * static_cast<double>(result[side]);
    is_stretched = is_stretched && std::abs(span - static_cast<double>(length)) < 1e-3;
    const std::int64_t first = std::llround(axis.offset);
    padding[side] = {-first, first + std::llround(std::ceil(span)) + 1 - length};
    options.scales.push_back(static_cast<float>(1 / axis.scale));
  }
  if (is_stretched)
    return resize(turned,
                  {.axes = {0, 1}, .sizes = {result[0], result[1]}, .alpha_axis = options.alpha_axis});
  return slice(resize(pad(turned, padding, {.mode = PadMode::Edge}), options),
               {{.stop = result[0]}, {.stop = result[1]}});
}

}  // namespace

Tensor with_channels(const Tensor& picture, int channels) {
  const std::int64_t given = picture.shape()[2];
  if (given == channels) return picture;
  const Tensor colour = given == 4 ? first_channels(picture, 3) : picture;
  if (channels == 1) return luma_of(colour);
  return channels == 3 ? to_rgb(colour) : pad(to_rgb(colour), {0, 0, {0, 1}}, {.value = 1});
}

bool takes_unseen_channels(const Value& result, int channels) {
  return result.picture &&
         (result.tensor.shape()[2] == channels || (channels == 1 && result.tensor.shape()[2] == 3));
}

Tensor with_unseen_channels(const Value& result, const Value& input, int channels,
                            const std::function<Placement()>& placement) {
  const Tensor& picture = input.tensor;
  const std::int64_t given = picture.shape()[2];
  Tensor tensor = result.tensor;
  if (given == channels || !takes_unseen_channels(result, channels)) return tensor;
  const auto fitted = [&](const Tensor& part) {
    return laid_under(part, result.tensor.shape(), placement());
  };
  const Tensor alpha = given == 4 ? slice(picture, 2, {.start = 3}) : Tensor();

  // Only an upscaler's result is luma for certain. Another grey picture may be a mask or a depth map.
  if (tensor.shape()[2] == 1 && result.upscaled) {
    // What colour has beyond its luma is its chroma.
    const Tensor chroma = with_channels(picture, 3) - with_channels(picture, 1);
    tensor = tensor +
             (input.alpha_axis() ? first_channels(fitted(concat({chroma, alpha}, 2)), 3) : fitted(chroma));
  }
  return alpha ? concat({to_rgb(tensor), fitted(alpha)}, 2) : tensor;
}

}  // namespace tessera::pipeline
