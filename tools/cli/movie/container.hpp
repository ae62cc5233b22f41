#pragma once

// Packets out of a movie, and into one.

#include <exception>
#include <map>
#include <string>

#include "tools/cli/stream.hpp"
#include "tools/pipeline/ffmpeg.hpp"

extern "C" {
#include <libavformat/avformat.h>
}

namespace tessera::cli {

class Demuxer {
 public:
  /// Opens only this file, whatever it refers to. Throws if it is no movie, or has no video.
  explicit Demuxer(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] AVFormatContext& context() const { return *context_; }
  [[nodiscard]] AVStream& video() const { return *video_; }
  /// The next packet of any stream, with times from the movie's start. Null at the end. Throws if the file is
  /// truncated.
  pipeline::AvPacket read();
  /// For a status of FFmpeg's that tells of this file's data.
  void check(int status) const;

 private:
  [[noreturn]] void fail_truncated() const;
  [[nodiscard]] bool lacks_its_end() const;
  void steady_clock(AVPacket& packet);

  std::string path_;
  pipeline::AvOwned<AVFormatContext, avformat_close_input> context_;
  AVStream* video_ = nullptr;
  std::int64_t video_end_ = 0;  ///< Of the packets so far.
  /// In microseconds: what is taken off the times, and when the next packet of each stream is due.
  std::int64_t clock_start_ = 0;
  std::map<int, std::int64_t> due_;
};

class Muxer {
 public:
  /// `format` is an extension. `output` must outlive it.
  Muxer(OutputStream& output, std::string format);
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;
  ~Muxer();

  [[nodiscard]] const std::string& format() const { return format_; }
  [[nodiscard]] AVFormatContext& context() const { return *context_; }
  [[nodiscard]] bool holds(AVCodecID codec) const;
  /// An encoder for this container, not yet open.
  [[nodiscard]] pipeline::AvCodec make_encoder(const AVCodec& codec) const;
  /// With the tags and the disposition of `like`, if that is not null.
  AVStream& add_stream(const AVStream* like, AVRational time_base);

  /// Once all streams are there.
  void begin();
  /// Takes the packet's data. Its times are in `time_base`.
  void write(AVPacket& packet, const AVStream& stream, AVRational time_base);
  void finish();

 private:
  void check(int status);

  OutputStream& output_;
  std::string format_;
  std::unique_ptr<AVFormatContext, decltype(&avformat_free_context)> context_{nullptr, avformat_free_context};
  std::exception_ptr output_error_;         ///< It cannot pass through FFmpeg.
  std::map<int, std::int64_t> last_times_;  ///< Of each stream.
};

}  // namespace tessera::cli
