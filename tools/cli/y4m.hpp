#pragma once

// The text in a YUV4MPEG2 stream.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/ops/image.hpp>

#include "tools/pipeline/placement.hpp"

namespace tessera::cli {

inline constexpr std::string_view y4m_magic = "YUV4MPEG2";

/// How a frame is stored: Y, U and V as the layout has them, and then any alpha.
struct Y4mFormat {
  YuvFormat layout = YuvFormat::I420;
  ChromaSiting siting = ChromaSiting::Centre;
  int bits = 8;  ///< More than 8 take two bytes, the low one first.
  bool has_alpha = false;
};

struct Y4mHeader {
  std::int64_t width = 0;
  std::int64_t height = 0;
  Y4mFormat format;
  YuvRange range = YuvRange::Limited;
  /// All but the size, as they were written: rate, interlacing, aspect, pixel format and extensions.
  std::vector<std::string> parameters;

  /// From the first line of a stream, with its newline. Throws `BadFormat`, or `Unsupported` with the name of
  /// a pixel format.
  static Y4mHeader parse(std::string_view line);
  [[nodiscard]] std::string line() const;
  /// Each [H, W, bytes of a sample].
  [[nodiscard]] std::vector<Shape> plane_shapes() const;
  [[nodiscard]] YuvOptions colour(YuvMatrix matrix) const;

  /// For frames that steps have turned into this picture, [H, W, C]. `sides` tells where its rows and columns
  /// came from. The pixel aspect and the field order follow them, and mono that gained colour becomes 4:4:4.
  [[nodiscard]] Y4mHeader after(const Shape& picture, const pipeline::Placement& sides) const;
};

}  // namespace tessera::cli
