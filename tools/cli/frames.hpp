#pragma once

// Where frames go to: Y4M and raw streams, and movies, which are the files that FFmpeg writes.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/cli/run_options.hpp"
#include "tools/pipeline/stream.hpp"

namespace tessera::cli {

class FrameWriter {
 public:
  FrameWriter() = default;
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;
  virtual ~FrameWriter() = default;

  /// Comes first. Returns the nearest to `wanted` that it takes, for pictures of so many channels.
  virtual FrameFormat open(FrameFormat wanted, int channels) = 0;
  /// Each plane may be followed by spare bytes.
  virtual void write(const std::vector<std::span<const std::byte>>& planes, const FrameTime& time) = 0;
  virtual void finish() {}
};

/// `format` is y4m, rgb or rgba. The stream must outlive it.
std::unique_ptr<FrameWriter> write_stream(OutputStream& output, const std::string& format);

using Say = std::function<void(const std::string& line)>;
/// If `source` reads a movie, that lends its times, tags, sound and subtitles. `say` is told what is
/// converted or left out.
std::unique_ptr<FrameWriter> write_movie(OutputStream& output, const std::string& format,
                                         const FrameReader& source, const RunOptions& options,
                                         const Say& say);

/// MP4 and its kin. Only they can tell players to turn the frames, or to skip some of the sound.
inline constexpr std::string_view quicktime_formats = "mp4|m4v|mov";

}  // namespace tessera::cli
