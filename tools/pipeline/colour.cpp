#include "tools/pipeline/colour.hpp"

#include <tessera/ops.hpp>

namespace tessera::pipeline {
namespace {

Tensor first_channels(const Tensor& picture, int count) { return slice(picture, 2, {.stop = count}); }

Tensor to_rgb(const Tensor& colour) {
  return broadcast_to(colour, {colour.shape()[0], colour.shape()[1], 3});
}

Tensor luma_of(const Tensor& rgb) { return from_image(rgb, {.order = ChannelOrder::Grey}); }

Tensor resize_like(const Tensor& picture, const Tensor& model) {
  const std::int64_t height = model.shape()[0];
  const std::int64_t width = model.shape()[1];
  if (picture.shape()[0] == height && picture.shape()[1] == width) return picture;
  return resize(picture, {.axes = {0, 1}, .sizes = {height, width}});
}

}  // namespace

std::vector<Value> apply_to_channels(const Tensor& picture, int channels,
                                     const std::function<std::vector<Value>(const Tensor&)>& model) {
  const std::int64_t given = picture.shape()[2];
  if (given == channels) return model(picture);

  const Tensor colour = given == 4 ? first_channels(picture, 3) : picture;
  Tensor fed = channels == 1 ? luma_of(colour) : to_rgb(colour);
  if (channels == 4) fed = pad(fed, {0, 0, {0, 1}}, {.value = 1});

  std::vector<Value> results = model(fed);
  for (Value& result : results) {
    if (!result.picture || result.tensor.shape()[2] != channels) continue;
    Tensor& tensor = result.tensor;
    // Only an upscaler's result is luma for certain. Another grey picture may be a mask or a depth map.
    if (channels == 1 && result.upscaled) {
      // What colour has beyond its luma is its chroma.
      tensor = tensor + resize_like(colour - fed, tensor);
    }
    if (given == 4) {
      tensor = concat({to_rgb(tensor), resize_like(slice(picture, 2, {.start = 3}), tensor)}, 2);
    }
  }
  return results;
}

}  // namespace tessera::pipeline
