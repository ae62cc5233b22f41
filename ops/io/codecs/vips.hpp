#pragma once

// What libvips does: decoding some formats, converting colours, turning, and encoding. A `format` is named as
// its loaders are: png, jpeg, webp, tiff, gif or heif.

#include "ops/io/codecs/raster.hpp"

namespace tessera::io {

/// Whether the file begins as a HEIF or an AVIF does, and this libvips can read it.
bool is_heif(ByteView start);
/// Checks the size of the first page, and reads little more than the header.
void check_header_with_vips(const std::string& path, std::string_view format, const DecodeOptions& options);
int count_pages(ByteView file, std::string_view format);
Raster load_raster(ByteView file, std::string_view format, const DecodeOptions& options, int page = 0);

/// Makes it grey, RGB or RGBA, and applies an EXIF orientation.
void make_plain_and_upright(Raster& raster, int orientation);

/// Encodes the pixels at `bits` a sample, and the profile. `saver` is an extension with libvips's options,
/// such as "jpg[Q=90]".
Bytes save_pixels(const Image& image, int bits, std::string saver);

}  // namespace tessera::io
