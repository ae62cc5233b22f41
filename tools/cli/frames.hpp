#pragma once

// Where frames come from and go to: Y4M and raw streams, and movies, which are the files that FFmpeg reads.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/cli/run_options.hpp"
#include "tools/cli/stream.hpp"
#include "tools/cli/y4m.hpp"

namespace tessera::cli {

/// What makes a stored frame upright, in this order.
struct Turn {
  bool transposes = false;
  bool flips_rows = false;
  bool flips_columns = false;
};

struct FrameFormat {
  Y4mHeader header;                 ///< RGB frames have one too, for when they are written as YUV.
  int rgb_channels = 0;             ///< 3 or 4 if a frame is plain bytes of RGB or RGBA, and not planes.
  std::optional<YuvMatrix> matrix;  ///< If it is tagged.
  Turn turn;
};

/// In the reader's units, which are frames unless it reads a movie.
struct FrameTime {
  std::int64_t start = 0;
  std::int64_t duration = 1;
  /// The frames that a pause before it would hold at the header's rate.
  std::int64_t missed = 0;
};

class FrameReader {
 public:
  FrameReader() = default;
  FrameReader(const FrameReader&) = delete;
  FrameReader& operator=(const FrameReader&) = delete;
  virtual ~FrameReader() = default;

  [[nodiscard]] virtual const FrameFormat& format() const = 0;
  /// As far as it is known, for showing progress.
  [[nodiscard]] virtual std::optional<std::int64_t> frame_count() const { return {}; }
  /// Fills in a frame's planes, one after the other. Nothing at the end. Throws if data is missing.
  virtual std::optional<FrameTime> read(std::span<std::byte> frame) = 0;
};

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

/// Raw frames if the options have their size, and otherwise Y4M. The streams must outlive these.
std::unique_ptr<FrameReader> read_stream(InputStream& input, const RunOptions& options);
/// `format` is y4m, rgb or rgba.
std::unique_ptr<FrameWriter> write_stream(OutputStream& output, const std::string& format);

/// By its extension or its first bytes.
bool is_movie_file(const std::string& path);
std::unique_ptr<FrameReader> read_movie(const std::string& path, const RunOptions& options);
using Say = std::function<void(const std::string& line)>;
/// If `source` reads a movie, that lends its times, tags, sound and subtitles. `say` is told what is
/// converted or left out.
std::unique_ptr<FrameWriter> write_movie(OutputStream& output, const std::string& format,
                                         const FrameReader& source, const RunOptions& options,
                                         const Say& say);

/// MP4 and its kin. Only they can tell players to turn the frames, or to skip some of the sound.
inline constexpr std::string_view quicktime_formats = "mp4|m4v|mov";

}  // namespace tessera::cli
