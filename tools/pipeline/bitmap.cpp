#include "tools/pipeline/bitmap.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "tools/pipeline/ffmpeg.hpp"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
}

namespace tessera::pipeline {
namespace {

AvFrame decode_only_frame(std::span<const std::byte> bytes, std::int64_t max_pixels) {
  const std::string what = "the picture is damaged or too large";
  take_av_complaint();
  check_av(bytes.size() < INT_MAX - AV_INPUT_BUFFER_PADDING_SIZE ? 0 : AVERROR(ERANGE), what);
  // One decoder reads every kind of PNM.
  const AVCodec* codec = avcodec_find_decoder(bytes[0] == std::byte{'B'} ? AV_CODEC_ID_BMP : AV_CODEC_ID_PAM);
  const AvCodec decoder(allocated(avcodec_alloc_context3(codec)));
  decoder->max_pixels = std::min<std::int64_t>(max_pixels, INT_MAX);
  check_av(avcodec_open2(decoder.get(), codec, nullptr), what);
  const AvPacket packet(allocated(av_packet_alloc()));
  check_av(av_new_packet(packet.get(), static_cast<int>(bytes.size())), what);
  std::memcpy(packet->data, bytes.data(), bytes.size());
  AvFrame frame(allocated(av_frame_alloc()));
  int status = avcodec_send_packet(decoder.get(), packet.get());
  if (status >= 0) status = avcodec_receive_frame(decoder.get(), frame.get());
  // FFmpeg reads a BMP that lacks a few bytes as if its rows had no padding, and only logs that.
  if (status >= 0 && take_av_complaint().find("too small") != std::string::npos) status = AVERROR_INVALIDDATA;
  check_av(status, what);
  return frame;
}

}  // namespace

io::Image decode_bitmap(std::span<const std::byte> bytes, const io::DecodeOptions& options) {
  if (options.page > 0) throw Error(ErrorCode::InvalidArgument, "the picture has one page");
  const AvFrame frame = decode_only_frame(bytes, options.max_pixels);
  const AVPixFmtDescriptor& stored = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame->format));
  const bool has_palette = (stored.flags & AV_PIX_FMT_FLAG_PAL) != 0;
  const int channels = has_palette ? 3 : stored.nb_components == 2 ? 4 : stored.nb_components;
  const bool is_deep = stored.comp[0].depth > 8;
  const AVPixelFormat plain = channels == 1   ? (is_deep ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8)
                              : channels == 3 ? (is_deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24)
                                              : (is_deep ? AV_PIX_FMT_RGBA64 : AV_PIX_FMT_RGBA);
  const AvFrame converted = make_av_frame(plain, frame->width, frame->height);
  FrameConverter().convert(*frame, *converted, AVCOL_SPC_RGB, true);

  Array pixels =
      Array::zeros({frame->height, frame->width, channels}, is_deep ? DType::Float32 : DType::UInt8);
  const std::size_t row_samples = static_cast<std::size_t>(frame->width) * channels;
  for (std::ptrdiff_t y = 0; y < frame->height; ++y) {
    const std::uint8_t* row = converted->data[0] + y * converted->linesize[0];
    if (is_deep) {
      std::ranges::transform(std::span(reinterpret_cast<const std::uint16_t*>(row), row_samples),
                             reinterpret_cast<float*>(pixels.bytes.data()) + y * row_samples,
                             [](std::uint16_t value) { return static_cast<float>(value) / 65535; });
    } else {
      std::memcpy(pixels.bytes.data() + y * row_samples, row, row_samples);
    }
  }
  return {.pixels = std::move(pixels), .bits = is_deep ? 16 : 8};
}

}  // namespace tessera::pipeline
