#pragma once

// Where frames come from: Y4M and raw streams, and movies, which are the files that FFmpeg reads.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/stream.hpp"
#include "tools/pipeline/video/y4m.hpp"

namespace tessera::pipeline {

/// Of the containers that are read.
inline constexpr std::string_view movie_extensions =
    "mp4|m4v|mov|mkv|webm|avi|ts|mts|m2ts|mpg|mpeg|vob|flv|3gp|mxf|wmv|ogv|dv";

struct VideoOptions {
  std::optional<Size> raw_size;
  int raw_channels = 3;
  std::optional<YuvMatrix> input_matrix;
  std::optional<YuvMatrix> output_matrix;
};

/// The flags write into `options`, which must outlive them.
FlagGroup video_flags(VideoOptions& options);

enum class VideoKind { None, Y4m, Movie };
/// Of a file. Reads its first bytes.
VideoKind video_kind_of(const std::string& path);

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

  /// Counts the frames of a file, and notes where they lie. It goes through all of it, but decodes nothing.
  /// Comes before any `read`.
  virtual std::int64_t index() = 0;
  /// After `index`, makes this frame the next to be read. If that fails, the reader is of no further use.
  [[nodiscard]] virtual bool seek(std::int64_t frame) = 0;
};

/// Raw frames if the options have their size, and otherwise Y4M. The stream must outlive it.
std::unique_ptr<FrameReader> read_stream(InputStream& input, const VideoOptions& options);

/// By its extension or its first bytes.
bool is_movie_file(const std::string& path);
std::unique_ptr<FrameReader> read_movie(const std::string& path, const VideoOptions& options);
/// For a build without the `video` feature.
[[noreturn]] void fail_without_ffmpeg();

}  // namespace tessera::pipeline
