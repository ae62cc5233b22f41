#pragma once

// Packets into a movie.

#include <exception>
#include <map>
#include <string>

#include "tools/cli/run_options.hpp"
#include "tools/pipeline/video/demuxer.hpp"

namespace tessera::cli {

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
