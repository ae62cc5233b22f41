#include "tools/pipeline/video/stored_frame.hpp"

#include <tessera/ops/movement.hpp>

#include "tools/pipeline/video/y4m_frame.hpp"

namespace tessera::pipeline {
namespace {

Tensor flipped(const Tensor& picture, const Turn& turn) {
  const Tensor rows = turn.flips_rows ? flip(picture, {0}) : picture;
  return turn.flips_columns ? flip(rows, {1}) : rows;
}

Tensor upright(const Tensor& stored, const Turn& turn) {
  return flipped(turn.transposes ? transpose(stored, {1, 0, 2}) : stored, turn);
}

}  // namespace

void refuse_large_frames(const FrameFormat& format, std::int64_t max_pixels) {
  const Y4mHeader& header = format.header;
  if (header.width * header.height <= max_pixels) return;
  throw Error(ErrorCode::LimitExceeded, fmt::format("the frames are {}x{}, past the limit of {} pixels",
                                                    header.width, header.height, max_pixels));
}

Shape stored_shape(const FrameFormat& format) {
  const Y4mHeader& header = format.header;
  return format.rgb_channels > 0 ? Shape{header.height, header.width, format.rgb_channels}
                                 : frame_texels(header);
}

std::size_t stored_bytes(const FrameFormat& format) {
  return static_cast<std::size_t>(format.rgb_channels > 0 ? stored_shape(format).elements()
                                                          : frame_bytes(format.header));
}

Tensor frame_picture(const Tensor& stored, const FrameFormat& format, const YuvOptions& colour) {
  const ChannelOrder order = format.rgb_channels == 3 ? ChannelOrder::Rgb : ChannelOrder::Rgba;
  return upright(format.rgb_channels > 0 ? from_image(stored, {.order = order})
                                         : decode_frame(stored, format.header, colour),
                 format.turn);
}

Tensor as_stored(const Tensor& picture, const Turn& turn) {
  return turn.transposes ? transpose(flipped(picture, turn), {1, 0, 2}) : flipped(picture, turn);
}

}  // namespace tessera::pipeline
