#pragma once

#include <vector>

#include "tools/pipeline/video/demuxer.hpp"
#include "tools/pipeline/video/frame_reader.hpp"

namespace tessera::pipeline {

/// The frames of a movie's first video stream, all in the size and format of the first.
class MovieReader : public FrameReader {
 public:
  MovieReader(const std::string& path, const VideoOptions& options);

  [[nodiscard]] const FrameFormat& format() const override { return format_; }
  [[nodiscard]] std::optional<std::int64_t> frame_count() const override;
  /// Times are in the stream's time base.
  std::optional<FrameTime> read(std::span<std::byte> frame) override;
  std::int64_t index() override;
  bool seek(std::int64_t frame) override;

  [[nodiscard]] const std::string& path() const { return file_.path(); }
  /// The colour tags and the side data of the first frame, without its pixels.
  [[nodiscard]] const AVFrame& tags() const { return *tags_; }

 private:
  /// Into `frame_`. False at the end.
  bool decode();
  void describe(const VideoOptions& options);

  Demuxer file_;
  AvCodec decoder_;
  AvFrame frame_{allocated(av_frame_alloc())};
  AvFrame tags_{allocated(av_frame_alloc())};
  FrameFormat format_;
  AVPixelFormat handed_format_ = AV_PIX_FMT_NONE;
  AVRational rate_{};
  FrameConverter converter_;
  std::int64_t frames_ = 0;  ///< That were read.
  bool holds_frame_ = true;  ///< `frame_` has been decoded, and is the next to be read.
  /// When each frame is shown, after `index`. Empty if the file's times are nothing to go by.
  std::vector<std::int64_t> times_;
  FrameTime last_{0, 0};
  std::int64_t next_slot_ = 0;  ///< Where the next frame would lie at a steady rate.
};

}  // namespace tessera::pipeline
