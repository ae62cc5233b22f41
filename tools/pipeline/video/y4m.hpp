#pragma once

// The text in a YUV4MPEG2 stream.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/ops/image.hpp>

#include "tools/pipeline/placement.hpp"

namespace tessera::pipeline {

inline constexpr std::string_view y4m_magic = "YUV4MPEG2";

/// In the order of `YuvMatrix`.
inline constexpr std::string_view matrix_names = "bt601|bt709|bt2020";
std::string matrix_name(YuvMatrix matrix);

/// How a frame is stored: Y, U and V as the layout has them, and then any alpha.
struct Y4mFormat {
  YuvFormat layout = YuvFormat::I420;
  ChromaSiting siting = ChromaSiting::Centre;
  int bits = 8;  ///< More than 8 take two bytes, the low one first.
  bool has_alpha = false;
};

/// The frames of other containers are described in the same terms.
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
  /// What follows the tag, such as "25:1" for "F", or nothing.
  [[nodiscard]] std::string parameter(std::string_view tag) const;
  /// Puts the range among the parameters, and the format, which becomes the nearest that Y4M has a name for.
  void name_format();
  /// Y4M does not tell its matrix. Players go by the size.
  [[nodiscard]] YuvMatrix usual_matrix() const {
    return width > 1024 || height > 576 ? YuvMatrix::Bt709 : YuvMatrix::Bt601;
  }
  /// Each [H, W, bytes of a sample].
  [[nodiscard]] std::vector<Shape> plane_shapes() const;
  [[nodiscard]] YuvOptions colour(YuvMatrix matrix) const;

  /// For frames that steps have turned into this picture, [H, W, C]. `sides` tells where its rows and columns
  /// came from. The pixel aspect and the field order follow them, and mono that gained colour becomes 4:4:4.
  [[nodiscard]] Y4mHeader after(const Shape& picture, const Placement& sides) const;
};

}  // namespace tessera::pipeline
