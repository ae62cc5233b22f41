#include "tools/pipeline/video/movie_reader.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "tools/pipeline/stop.hpp"
#include "tools/pipeline/video/pixel_formats.hpp"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
}

namespace tessera::pipeline {
namespace {

/// To the nearest quarter. The matrix starts a, b, u, c, d, and shows (x, y) at (a x + c y, b x + d y).
Turn turn_of(const AVStream& stream) {
  const auto* matrix = reinterpret_cast<const std::int32_t*>(
      av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr));
  if (matrix == nullptr) return {};
  const bool transposes = std::llabs(matrix[1]) > std::llabs(matrix[0]);
  return {transposes, matrix[transposes ? 1 : 4] < 0, matrix[transposes ? 3 : 0] < 0};
}

/// The least that the GPU converts and that loses nothing.
AVPixelFormat handed_format_for(AVPixelFormat format) {
  if (planes_of(format)) return format;
  const AVPixFmtDescriptor& form = *av_pix_fmt_desc_get(format);
  const bool has_alpha = (form.flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
  const int bits = std::clamp(form.comp[0].depth, 8, 16);
  if (is_rgb(format) && bits == 8) return has_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
  const YuvFormat layout = form.nb_components <= 2   ? YuvFormat::Grey
                           : form.log2_chroma_w == 0 ? YuvFormat::I444
                           : form.log2_chroma_h == 0 ? YuvFormat::I422
                                                     : YuvFormat::I420;
  return pixel_format_of({.layout = layout, .bits = is_rgb(format) ? 16 : bits, .has_alpha = has_alpha});
}

}  // namespace

MovieReader::MovieReader(const std::string& path, const VideoOptions& options) : file_(path) {
  AVStream& stream = file_.video();
  const AVCodecID id = stream.codecpar->codec_id;
  // Only libvpx reads the alpha that WebM stores beside the frames.
  const AVCodec* codec = av_dict_get(stream.metadata, "alpha_mode", nullptr, 0) == nullptr ? nullptr
                         : id == AV_CODEC_ID_VP9 ? avcodec_find_decoder_by_name("libvpx-vp9")
                         : id == AV_CODEC_ID_VP8 ? avcodec_find_decoder_by_name("libvpx")
                                                 : nullptr;
  if (codec == nullptr) codec = avcodec_find_decoder(id);
  if (codec == nullptr)
    throw Error(ErrorCode::Unsupported,
                fmt::format("{}: FFmpeg has no decoder for {}", path, avcodec_get_name(id)));
  decoder_.reset(allocated(avcodec_alloc_context3(codec)));
  file_.check(avcodec_parameters_to_context(decoder_.get(), stream.codecpar));
  decoder_->pkt_timebase = stream.time_base;
  decoder_->thread_count = 0;
  file_.check(avcodec_open2(decoder_.get(), codec, nullptr));
  if (!decode()) throw Error(ErrorCode::BadFormat, path + " has no frames");
  file_.check(av_frame_copy_props(tags_.get(), frame_.get()));
  describe(options);
}

void MovieReader::describe(const VideoOptions& options) {
  const auto stored = static_cast<AVPixelFormat>(frame_->format);
  handed_format_ = handed_format_for(stored);
  rate_ = av_guess_frame_rate(&file_.context(), &file_.video(), frame_.get());
  if (rate_.num <= 0 || rate_.den <= 0) rate_ = {25, 1};
  const AVRational aspect = av_guess_sample_aspect_ratio(&file_.context(), &file_.video(), frame_.get());

  Y4mHeader& header = format_.header;
  header.width = frame_->width;
  header.height = frame_->height;
  header.parameters = {fmt::format("F{}:{}", rate_.num, rate_.den),
                       frame_->interlaced_frame == 0  ? "Ip"
                       : frame_->top_field_first != 0 ? "It"
                                                      : "Ib",
                       fmt::format("A{}:{}", aspect.num, aspect.num == 0 ? 0 : aspect.den), "C?"};
  header.format = planes_of(handed_format_).value_or(Y4mFormat());
  const bool is_grey = header.format.layout == YuvFormat::Grey;
  if (!is_rgb(stored) && (frame_->color_range == AVCOL_RANGE_JPEG || implies_full_range(stored) ||
                          (is_grey && frame_->color_range == AVCOL_RANGE_UNSPECIFIED)))
    header.range = YuvRange::Full;
  const AVChromaLocation location = frame_->chroma_location;
  header.format.siting = location == AVCHROMA_LOC_CENTER    ? ChromaSiting::Centre
                         : location == AVCHROMA_LOC_TOPLEFT ? ChromaSiting::TopLeft
                                                            : ChromaSiting::Left;
  format_.turn = turn_of(file_.video());

  if (is_rgb(handed_format_)) {
    format_.rgb_channels = handed_format_ == AV_PIX_FMT_RGBA ? 4 : 3;
  } else if (is_rgb(stored)) {
    format_.matrix = options.input_matrix.value_or(YuvMatrix::Bt709);
  } else {
    const AVColorSpace tag = frame_->colorspace;
    format_.matrix = matrix_of(tag);
    const bool is_tagged = tag != AVCOL_SPC_UNSPECIFIED && tag != AVCOL_SPC_RESERVED && tag != AVCOL_SPC_RGB;
    if (!format_.matrix && is_tagged && !is_grey && !options.input_matrix) {
      throw Error(ErrorCode::Unsupported,
                  fmt::format("{} has the colour matrix {}; --matrix takes it for one of {}", path(),
                              av_color_space_name(tag), matrix_names));
    }
  }
}

std::optional<std::int64_t> MovieReader::frame_count() const {
  if (file_.video().nb_frames > 0) return file_.video().nb_frames;
  const std::int64_t duration = file_.context().duration;
  return duration > 0 ? std::optional(av_rescale_q(duration, {1, AV_TIME_BASE}, av_inv_q(rate_)))
                      : std::nullopt;
}

bool MovieReader::decode() {
  // A recording may begin between key frames, which is no damage.
  const auto check = [&](int status) {
    file_.check(status == AVERROR_INVALIDDATA && frames_ == 0 ? 0 : status);
  };
  while (true) {
    check_stop();
    const int status = avcodec_receive_frame(decoder_.get(), frame_.get());
    if (status == AVERROR_EOF) return false;
    if (status >= 0 && (frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0))
      throw Error(ErrorCode::BadFormat,
                  fmt::format("{} is truncated or damaged at frame {}", path(), frames_));
    if (status >= 0) return true;
    if (status != AVERROR(EAGAIN)) {
      check(status);
      continue;
    }
    AvPacket packet = file_.read();
    while (packet && (packet->stream_index != file_.video().index || packet->size == 0))
      packet = file_.read();
    check(avcodec_send_packet(decoder_.get(), packet.get()));
  }
}

std::optional<FrameTime> MovieReader::read(std::span<std::byte> frame) {
  if (!std::exchange(holds_frame_, false) && !decode()) return {};
  const auto width = static_cast<int>(format_.header.width);
  const auto height = static_cast<int>(format_.header.height);
  AvFrame converted;
  if (frame_->format != handed_format_ || frame_->width != width || frame_->height != height) {
    converted = make_av_frame(handed_format_, width, height);
    converter_.convert(*frame_, *converted, tag_of(format_.matrix.value_or(format_.header.usual_matrix())),
                       format_.header.range == YuvRange::Full);
  }
  const AVFrame& plain = converted ? *converted : *frame_;
  file_.check(av_image_copy_to_buffer(reinterpret_cast<std::uint8_t*>(frame.data()),
                                      static_cast<int>(frame.size()), plain.data, plain.linesize,
                                      handed_format_, width, height, 1));

  // A bare stream has no times, and a spliced one may repeat them.
  const std::int64_t start = frame_->best_effort_timestamp;
  const bool has_time = start != AV_NOPTS_VALUE && (frames_ == 0 || start > last_.start);
  const std::int64_t usual = av_rescale_q(1, av_inv_q(rate_), file_.video().time_base);
  last_ = {has_time ? start : last_.start + last_.duration,
           std::max<std::int64_t>(frame_->pkt_duration > 0 ? frame_->pkt_duration : usual, 1)};
  const std::int64_t slot = av_rescale_q(last_.start, file_.video().time_base, av_inv_q(rate_));
  if (frames_++ == 0) next_slot_ = slot;
  last_.missed = std::max<std::int64_t>(slot - next_slot_, 0);
  next_slot_ += last_.missed + 1;
  return last_;
}

std::int64_t MovieReader::index() {
  Demuxer packets(path());
  bool can_seek = (packets.context().iformat->flags & AVFMT_TS_DISCONT) == 0;
  bool has_begun = false;
  for (AvPacket packet = packets.read(); packet; packet = packets.read()) {
    if (packet->stream_index != packets.video().index || packet->size == 0) continue;
    // The decoder gives nothing for what an edit cut away, or what lies before the first key frame.
    has_begun = has_begun || (packet->flags & AV_PKT_FLAG_KEY) != 0;
    const bool has_time = packet->pts != AV_NOPTS_VALUE;
    const bool is_early = can_seek && has_time && packet->pts < frame_->best_effort_timestamp;
    if (!has_begun || is_early || (packet->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
    can_seek = can_seek && has_time;
    times_.push_back(packet->pts);
  }
  const std::int64_t count = std::max<std::int64_t>(std::ssize(times_), 1);
  std::ranges::sort(times_);
  if (!can_seek || std::ranges::adjacent_find(times_) != times_.end()) times_.clear();
  return count;
}

bool MovieReader::seek(std::int64_t frame) {
  if (frame >= std::ssize(times_)) return false;
  const std::int64_t time = times_[frame];
  if (av_seek_frame(&file_.context(), file_.video().index, time, AVSEEK_FLAG_BACKWARD) < 0) return false;
  avcodec_flush_buffers(decoder_.get());
  try {
    do {
      holds_frame_ = decode();
    } while (holds_frame_ && frame_->best_effort_timestamp < time);
  } catch (const Error&) {
    return false;  // A frame may need one from before the key frame, which is no damage.
  }
  frames_ = frame;
  last_ = {time - 1, 1};
  return holds_frame_ && frame_->best_effort_timestamp == time;
}

std::unique_ptr<FrameReader> read_movie(const std::string& path, const VideoOptions& options) {
  return std::make_unique<MovieReader>(path, options);
}

}  // namespace tessera::pipeline
