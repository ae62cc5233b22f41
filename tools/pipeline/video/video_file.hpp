#pragma once

#include <memory>
#include <optional>
#include <string>

#include <tessera/engine.hpp>

#include "tools/pipeline/video/frame_reader.hpp"

namespace tessera::pipeline {

/// The frames of a video in any order, numbered from 0 as they are when it is read from its start.
class VideoFile {
 public:
  /// Goes through the whole file to count them. Throws if it has none.
  VideoFile(std::string path, const VideoOptions& options, std::int64_t max_pixels);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] double frames_per_second() const;
  /// Pending float [H, W, C], as steps get it.
  Tensor picture(const Engine& engine, std::int64_t frame);

 private:
  void open();
  void read(std::int64_t frame);

  std::string path_;
  VideoOptions options_;
  std::optional<InputStream> stream_;
  std::unique_ptr<FrameReader> reader_;
  FrameFormat format_;
  std::int64_t count_ = 0;
  std::optional<std::int64_t> next_ = 0;  ///< The frame that the reader gives next. Unknown after an error.
  Array last_;                            ///< The one before that.
};

}  // namespace tessera::pipeline
