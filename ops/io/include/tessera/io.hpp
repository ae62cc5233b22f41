#pragma once

// Arrays and images in files. Link tessera-io. These functions need no engine, run on any thread, and block
// on the file system. They borrow their arguments for the call, and return plain values. A file that cannot
// be read or written throws `Io`, one that is damaged `BadFormat`, and a lack of room `DiskFull`. A file that
// is written appears whole or not at all; a device or a pipe is written in place.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/array.hpp>
#include <tessera/error.hpp>

namespace tessera::io {

using Bytes = std::vector<std::byte>;

/// Whether these bytes begin as an .npy file does.
TESSERA_API bool is_npy(std::span<const std::byte> bytes);
/// Reads versions 1 to 3, either byte order and either axis order. float64 and complex128 are rounded to
/// single precision; int8, int16 and uint16 become int32; uint32 and uint64 become int64.
TESSERA_API Array decode_npy(std::span<const std::byte> bytes);
TESSERA_API Bytes encode_npy(const Array& array);
TESSERA_API Array read_npy(const std::string& path);
TESSERA_API void write_npy(const std::string& path, const Array& array);

/// A decoded picture, or one to encode.
struct Image {
  /// [H, W, C], row 0 at the top. C is 1 (grey), 3 (RGB) or 4 (RGB and straight alpha). uint8, or float32
  /// where 0..1 spans black to white.
  Array pixels;
  /// Of a sample in the file: 8, 16, or 32 for floats. A format that lacks this depth gets its nearest.
  int bits = 8;
  /// The ICC profile of the RGB values, or nothing.
  Bytes profile;
};

struct DecodeOptions {
  /// An image with more is refused from its header, with `LimitExceeded`.
  std::int64_t max_pixels = 500'000'000;
};

struct EncodeOptions {
  /// For lossy formats: 1 to 100.
  int quality = 90;
};

// The functions below throw `Unsupported` in a build without the `images` feature. The first call starts
// libvips, and for the whole process blocks its untrusted loaders and turns off its cache and warnings.

/// Whether the file begins as an image does. False if it cannot be read, and without the `images` feature.
TESSERA_API bool is_image_file(const std::string& path);
/// The contents tell the format. Applies the EXIF orientation, converts CMYK and palettes to RGB, and gives
/// grey with alpha as RGBA. 8-bit files give uint8, and deeper ones float32.
TESSERA_API Image decode_image(std::span<const std::byte> bytes, const DecodeOptions& options = {});
/// `format` is an extension without its dot, in any case: png, jpg, jpeg, webp, tif, tiff or exr. JPEG has no
/// alpha, so there the image is laid over white.
TESSERA_API Bytes encode_image(const Image& image, std::string_view format,
                               const EncodeOptions& options = {});
TESSERA_API Image read_image(const std::string& path, const DecodeOptions& options = {});
/// The extension of `path` picks the format.
TESSERA_API void write_image(const std::string& path, const Image& image, const EncodeOptions& options = {});

/// `pixels` is as in `Image`, such as the values of `to_image`. The PNG has 8 bits a sample.
TESSERA_API Bytes png_bytes(Array pixels);
/// The same as "data:image/png;base64,...".
TESSERA_API std::string data_url(Array pixels);

}  // namespace tessera::io
