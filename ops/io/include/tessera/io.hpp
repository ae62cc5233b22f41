#pragma once

/// @file
/// Reads and writes arrays and images. Link tessera-io.
///
/// These functions need no engine and run on any thread. They block on the file system, borrow their
/// arguments for the call, and return plain values.
///
/// They throw `Io` if a file cannot be read or written, `BadFormat` if it is damaged, and `DiskFull` if there
/// is no room. A file that is written appears whole or not at all. A device or a pipe is written in place.
///
/// Functions on images throw `Unsupported` in a build without the `images` feature. The first that needs
/// libvips starts it. That affects the whole process: it blocks libvips's untrusted loaders, and turns off
/// its cache and its warnings.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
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
/// Decodes an .npy file of version 1 to 3, in either byte order and either axis order.
///
/// float64 and complex128 are rounded to single precision. int8, int16 and uint16 become int32, and uint32
/// and uint64 become int64.
TESSERA_API Array decode_npy(std::span<const std::byte> bytes);
/// The bytes of an .npy file that holds `array`.
TESSERA_API Bytes encode_npy(const Array& array);
/// Reads a file, as `decode_npy` does.
TESSERA_API Array read_npy(const std::string& path);
/// Writes an .npy file.
TESSERA_API void write_npy(const std::string& path, const Array& array);

/// What a file says about its picture. Any part may be empty.
struct Metadata {
  /// Pixels an inch, or 0 if that is not known.
  double x_dpi = 0;
  double y_dpi = 0;
  /// An EXIF block, starting at its "II" or "MM". Decoding gathers the date, camera, author and copyright
  /// here, wherever the file had them. Any resolution or orientation in the block is ignored.
  Bytes exif;
  Bytes xmp;
  Bytes iptc;
  /// Texts by their PNG keywords, such as "Copyright" and "Comment".
  std::map<std::string, std::string> texts;
};

namespace detail {
struct ExrSource;
}

/// A decoded picture, or one to encode.
struct Image {
  /// [H, W, C], row 0 at the top. C is 1 (grey), 3 (RGB) or 4 (RGB and straight alpha). uint8, or float32
  /// where 0..1 spans black to white.
  Array pixels;
  /// Bits of one sample in the file: 8, 16, or 32 for floats. A format without this depth uses its nearest.
  int bits = 8;
  /// The ICC profile of the RGB values, or nothing.
  Bytes profile;
  Metadata metadata;
  /// The EXR file that this was decoded from, if any. If you encode an EXR without changing `pixels`, it
  /// keeps all of that file's values: every channel, and the pixels outside the display window.
  std::shared_ptr<const detail::ExrSource> exr_source;
  /// The fourth channel is not alpha but an ordinary band, such as near infrared. A TIFF can say so. Such an
  /// image can only be written as TIFF or PNG, and only TIFF keeps the flag.
  bool has_fourth_band = false;
};

struct DecodeOptions {
  /// An image with more pixels throws `LimitExceeded`, as soon as its header is read.
  std::int64_t max_pixels = 500'000'000;
  /// Which page, frame or EXR part to read, from 0. Without it, a file that has several throws
  /// `InvalidArgument`. Thumbnails, the levels of a pyramid, and depth and gain maps do not count as pages.
  std::optional<int> page;
};

/// How much of an image's `Metadata` is written, where the format has a place for it. The colour profile is
/// always written.
enum class KeptMetadata {
  /// The resolution and EXIF. It leaves out GPS, the thumbnail, the maker's note, XMP and IPTC, since they
  /// can show where a picture was taken or what was removed from it.
  Usual,
  All,
  Nothing,
};

struct EncodeOptions {
  /// For lossy formats: 1 to 100.
  int quality = 90;
  KeptMetadata metadata = KeptMetadata::Usual;
};

/// Whether the file begins as an image does. False if it cannot be read, and without the `images` feature.
TESSERA_API bool is_image_file(const std::string& path);
/// Decodes an image, whose format is recognised from its contents. 8-bit files give uint8, and deeper ones
/// float32. Throws `BadFormat` if the decoder finds data missing.
///
/// The EXIF orientation is applied. CMYK and palettes become RGB, and grey with alpha becomes RGBA.
/// Premultiplied colours are divided by their alpha, unless that is 0. An EXR gives its display window.
TESSERA_API Image decode_image(std::span<const std::byte> bytes, const DecodeOptions& options = {});
/// Encodes an image. `format` is png, jpg, jpeg, webp, tif, tiff or exr, in upper or lower case.
///
/// JPEG has no alpha, so there the image is laid over white. EXR is written premultiplied. Throws
/// `LimitExceeded` if a side is too long for the format.
TESSERA_API Bytes encode_image(const Image& image, std::string_view format,
                               const EncodeOptions& options = {});
/// Reads a file, as `decode_image` does.
TESSERA_API Image read_image(const std::string& path, const DecodeOptions& options = {});
/// Writes a file, as `encode_image` does. The extension of `path` picks the format.
TESSERA_API void write_image(const std::string& path, const Image& image, const EncodeOptions& options = {});

/// Encodes a PNG of 8 bits a sample. `pixels` is as in `Image`; the values of `to_image` will do.
TESSERA_API Bytes png_bytes(Array pixels);
/// As `png_bytes`, but returns the text "data:image/png;base64,...".
TESSERA_API std::string data_url(Array pixels);

}  // namespace tessera::io
