#pragma once

// What the readers and writers of the formats share.

#include "ops/io/codecs.hpp"
#include "ops/io/codecs/tags.hpp"

namespace tessera::io {

/// libvips takes no longer side, and TIFF's loader none as long.
inline constexpr std::int64_t longest_side = 9'999'999;

/// One page as its file has it, but with straight alpha.
struct Raster {
  std::int64_t width = 0;
  std::int64_t height = 0;
  int channels = 0;  ///< Grey, RGB or inks, and then perhaps alpha.
  int bits = 8;      ///< 8 or 16 of an unsigned integer, or 32 of a float.
  bool is_cmyk = false;
  bool has_extra_band = false;  ///< In the place of alpha.
  Bytes samples;
  Bytes profile;
  Tags tags;
  Metadata metadata;  ///< What the file has besides `tags`.

  [[nodiscard]] std::size_t row_bytes() const {
    return static_cast<std::size_t>(width * channels * bits / 8);
  }
};

/// An ICC profile names its colour space at byte 16.
inline bool describes(ByteView profile, std::string_view space) {
  return as_text(part_of(profile, 16, 4)) == space;
}

/// Throws `BadFormat`.
[[noreturn]] void fail_damaged(std::string_view detail);
/// Throws `LimitExceeded` for an image that has more pixels than the options allow.
void check_pixel_limit(std::int64_t width, std::int64_t height, const DecodeOptions& options);
/// The same, and for a side past `longest_side`.
void check_raster_size(std::int64_t width, std::int64_t height, const DecodeOptions& options);
void check_channel_count(int channels, bool is_cmyk);
/// The page to read of a file that has `count`. Throws unless the options leave no doubt.
int pick_page(std::int64_t count, const DecodeOptions& options);

/// Whether a colour can be divided by this alpha, and multiplied back.
bool is_divisor(float alpha);
/// Divides the channels before `alpha_channel` by it. Colours stay as they are where it is 0.
void unpremultiply(Raster& raster, int alpha_channel);

// libvips hides which warnings its decoders gave, and from which thread, so formats that report lost data by
// a warning are read by their own libraries.
Raster read_jpeg(ByteView file, const DecodeOptions& options);
Raster read_tiff(ByteView file, const DecodeOptions& options);
Raster read_png(ByteView file, const DecodeOptions& options);
Raster read_gif(ByteView file, const DecodeOptions& options);
Raster read_webp(ByteView file, const DecodeOptions& options);
Raster read_heif(ByteView file, const DecodeOptions& options);

/// The bits of a sample, as in `Raster`, of the page that would be read. Reads only the headers, and checks
/// them as `read_tiff` does.
int check_tiff_header(const std::string& path, const DecodeOptions& options);

// These take a file that libvips wrote, and give it this metadata in place of what libvips made up.
Bytes label_jpeg(Bytes file, const Metadata& metadata);
Bytes label_tiff(Bytes file, const Metadata& metadata);
Bytes label_tiff_of_bands(Bytes file, const Metadata& metadata);
Bytes label_png(Bytes file, const Metadata& metadata);
Bytes label_webp(Bytes file, const Metadata& metadata);

// libvips reads EXR only from a named file, rounds it to float16, and cannot write it.
void check_exr_header(ByteView start, const DecodeOptions& options);
Image decode_exr(ByteView file, const DecodeOptions& options);
Bytes encode_exr(const Image& image, KeptMetadata kept);

}  // namespace tessera::io
