#pragma once

// A movie's sound, subtitles and fonts, on their way into another.

#include <memory>

#include "tools/cli/frames.hpp"
#include "tools/cli/movie/container.hpp"

namespace tessera::cli {

class Track {
 public:
  Track() = default;
  Track(const Track&) = delete;
  Track& operator=(const Track&) = delete;
  virtual ~Track() = default;

  /// Null comes last.
  virtual void write(AVPacket* packet) = 0;
};

/// Adds a stream for `source` to `muxer`: its packets as they are if the container holds them, and otherwise
/// converted. Null for what is neither sound nor subtitles, and has no place there. Throws if those have
/// none.
std::unique_ptr<Track> make_track(const Demuxer& file, const AVStream& source, Muxer& muxer, const Say& say);

}  // namespace tessera::cli
