#include "tools/cli/y4m_frame.hpp"

#include <tessera/ops.hpp>

namespace tessera::cli {
namespace {

Tensor channel_of(const Tensor& x, int channel) { return slice(x, 2, {channel, channel + 1}); }

/// [H, W, 1] from one or two bytes for each.
Tensor samples_in(const Tensor& bytes) {
  if (bytes.shape()[2] == 1) return bytes;
  return cast(channel_of(bytes, 0), DType::Int32) + cast(channel_of(bytes, 1), DType::Int32) * 256;
}

Tensor bytes_of(const Tensor& samples) {
  if (samples.dtype() == DType::UInt8) return samples;
  // The cast keeps the low byte.
  return cast(concat({samples, right_shift(samples, 8)}, 2), DType::UInt8);
}

Tensor as_texels(const Tensor& plane) {
  const std::int64_t bytes = plane.shape().elements();
  const Shape shape = texels_for(bytes);
  return reshape(pad(reshape(plane, {bytes}), {{0, shape.elements() - bytes}}), shape);
}

}  // namespace

Shape texels_for(std::int64_t bytes) {
  constexpr std::int64_t width = 1024;
  return {(bytes + 4 * width - 1) / (4 * width), width, 4};
}

Tensor decode_frame(const Tensor& texels, const Y4mHeader& header, const YuvOptions& colour) {
  const Tensor bytes = reshape(texels, {-1});
  std::vector<Tensor> planes;
  std::int64_t start = 0;
  for (const Shape& shape : header.plane_shapes()) {
    planes.push_back(samples_in(reshape(slice(bytes, 0, {start, start + shape.elements()}), shape)));
    start += shape.elements();
  }
  if (header.format.has_alpha)
    return concat({from_yuv({planes[0], planes[1], planes[2]}, colour), from_image(planes[3])}, 2);
  const Tensor rgb = from_yuv(planes, colour);
  return header.format.layout == YuvFormat::Grey ? channel_of(rgb, 0) : rgb;
}

std::vector<Tensor> encode_frame(const Tensor& picture, const Y4mHeader& header, const YuvOptions& colour) {
  std::vector<Tensor> planes = to_yuv(picture, header.format.layout, colour);
  if (header.format.has_alpha) planes.push_back(channel_of(to_image(picture), 3));
  for (Tensor& plane : planes) plane = as_texels(bytes_of(plane));
  return planes;
}

}  // namespace tessera::cli
