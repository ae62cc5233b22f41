#include "tools/pipeline/video/y4m_frame.hpp"

#include <tessera/ops.hpp>

#include "tools/pipeline/colour.hpp"

namespace tessera::pipeline {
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

int opaque_in(const Y4mHeader& header) { return (1 << header.format.bits) - 1; }

/// The shape of the uint8 tensor that starts with so many bytes. Where its rows can be those of the `plane`,
/// the shaders need not divide to find a sample.
Shape texels_for(std::int64_t bytes, const Shape& plane) {
  const std::int64_t row_bytes = plane[1] * plane[2];
  const std::int64_t width = row_bytes % 4 == 0 ? row_bytes / 4 : 1024;
  return {(bytes + 4 * width - 1) / (4 * width), width, 4};
}

Tensor as_texels(const Tensor& plane) {
  const std::int64_t bytes = plane.shape().elements();
  const Shape shape = texels_for(bytes, plane.shape());
  return reshape(pad(reshape(plane, {bytes}), {{0, shape.elements() - bytes}}), shape);
}

}  // namespace

std::int64_t frame_bytes(const Y4mHeader& header) {
  std::int64_t bytes = 0;
  for (const Shape& plane : header.plane_shapes()) bytes += plane.elements();
  return bytes;
}

Shape frame_texels(const Y4mHeader& header) {
  const std::vector<Shape> planes = header.plane_shapes();
  return texels_for(frame_bytes(header), planes[planes.size() > 1 ? 1 : 0]);
}

Tensor decode_frame(const Tensor& texels, const Y4mHeader& header, const YuvOptions& colour) {
  const Tensor bytes = reshape(texels, {-1});
  std::vector<Tensor> planes;
  std::int64_t start = 0;
  for (const Shape& shape : header.plane_shapes()) {
    planes.push_back(samples_in(reshape(slice(bytes, 0, {start, start + shape.elements()}), shape)));
    start += shape.elements();
  }
  if (header.format.has_alpha) {
    const Tensor alpha = cast(planes[3], DType::Float32) / opaque_in(header);
    return concat({from_yuv({planes[0], planes[1], planes[2]}, colour), alpha}, 2);
  }
  const Tensor rgb = from_yuv(planes, colour);
  return header.format.layout == YuvFormat::Grey ? channel_of(rgb, 0) : rgb;
}

std::vector<Tensor> encode_frame(const Tensor& picture, const Y4mHeader& header, const YuvOptions& colour) {
  std::vector<Tensor> planes = to_yuv(picture, header.format.layout, colour);
  if (header.format.has_alpha) {
    const Tensor alpha = channel_of(with_channels(unit_range(picture), 4), 3);
    planes.push_back(cast(round(clip(alpha, 0, 1) * opaque_in(header)), planes[0].dtype()));
  }
  for (Tensor& plane : planes) plane = as_texels(bytes_of(plane));
  return planes;
}

}  // namespace tessera::pipeline
