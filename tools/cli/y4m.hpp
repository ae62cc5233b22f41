#pragma once

// The text in a YUV4MPEG2 stream.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/ops/image.hpp>

namespace tessera::cli {

inline constexpr std::string_view y4m_magic = "YUV4MPEG2";

struct Y4mHeader {
  std::int64_t width = 0;
  std::int64_t height = 0;
  YuvFormat format = YuvFormat::I420;
  YuvRange range = YuvRange::Limited;
  /// All but the size, as they were written: rate, interlacing, aspect, pixel format and extensions.
  std::vector<std::string> parameters;

  /// From the first line of a stream, with its newline. Throws `BadFormat`, or `Unsupported` with the name of
  /// a pixel format.
  static Y4mHeader parse(std::string_view line);
  [[nodiscard]] std::string line() const;
  /// Of Y, U and V, each [H, W].
  [[nodiscard]] std::vector<Shape> plane_shapes() const;
};

}  // namespace tessera::cli
