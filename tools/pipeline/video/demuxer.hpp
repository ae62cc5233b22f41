#pragma once

// Packets out of a movie.

#include <map>
#include <string>

#include "tools/pipeline/ffmpeg.hpp"

extern "C" {
#include <libavformat/avformat.h>
}

namespace tessera::pipeline {

class Demuxer {
 public:
  /// Opens only this file, whatever it refers to. Throws if it is no movie, or has no video.
  explicit Demuxer(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] AVFormatContext& context() const { return *context_; }
  [[nodiscard]] AVStream& video() const { return *video_; }
  /// The next packet of any stream, with times from the movie's start. Null at the end. Throws if the file is
  /// truncated.
  AvPacket read();
  /// For a status of FFmpeg's that tells of this file's data.
  void check(int status) const;

 private:
  [[noreturn]] void fail_truncated() const;
  [[nodiscard]] bool lacks_its_end() const;
  void steady_clock(AVPacket& packet);

  std::string path_;
  AvOwned<AVFormatContext, avformat_close_input> context_;
  AVStream* video_ = nullptr;
  std::int64_t video_end_ = 0;  ///< Of the packets so far.
  /// In microseconds: what is taken off the times, and when the next packet of each stream is due.
  std::int64_t clock_start_ = 0;
  std::map<int, std::int64_t> due_;
};

}  // namespace tessera::pipeline
