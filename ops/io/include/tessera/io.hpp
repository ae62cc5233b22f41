#pragma once

// Arrays and images in files. Link tessera-io. These functions need no engine, run on any thread, and block
// on the file system. They borrow their arguments for the call, and return plain values. A file that cannot
// be read or written throws `Io`, one that is damaged `BadFormat`, and a lack of room `DiskFull`. A file that
// is written appears whole or not at all; a device or a pipe is written in place.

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
/// Reads versions 1 to 3, either byte order and either axis order. float64 and complex128 are rounded to
/// single precision; int8, int16 and uint16 become int32; uint32 and uint64 become int64.
TESSERA_API Array decode_npy(std::span<const std::byte> bytes);
TESSERA_API Bytes encode_npy(const Array& array);
TESSERA_API Array read_npy(const std::string& path);
TESSERA_API void write_npy(const std::string& path, const Array& array);

/// What a file says about its picture. Any part may be empty.
struct Metadata {
  /// Pixels an inch, or 0 if that is not known.
  double x_dpi = 0;
  double y_dpi = 0;
  /// An EXIF block, from its "II" or "MM". Decoding gathers the date, camera, author and copyright here,
  /// wherever the file had them. Its resolution and orientation count for nothing.
  Bytes exif;
  Bytes xmp;
  Bytes iptc;
  /// By PNG's keywords, such as "Copyright" and "Comment".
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
  /// Of a sample in the file: 8, 16, or 32 for floats. A format that lacks this depth gets its nearest.
  int bits = 8;
  /// The ICC profile of the RGB values, or nothing.
  Bytes profile;
  Metadata metadata;
  /// The EXR that this was decoded from, if any. While `pixels` are unchanged, an EXR that is encoded gets
  /// all the values of that one: every channel, and the pixels outside its display window.
  std::shared_ptr<const detail::ExrSource> exr_source;
  /// The fourth channel is a band like the others, such as near infrared, as a TIFF can say. Only TIFF and
  /// PNG can be written then, and only TIFF says so again.
  bool has_fourth_band = false;
};

struct DecodeOptions {
  /// An image with more is refused from its header, with `LimitExceeded`.
  std::int64_t max_pixels = 500'000'000;
  /// Which page, frame or EXR part to read, from 0. Without it a file that has several is refused, with
  /// `InvalidArgument`. Thumbnails, the levels of a pyramid, and depth and gain maps do not count.
  std::optional<int> page;
};

/// How much of an image's `Metadata` is written, as far as the format has a place for it. The profile always
/// is.
enum class KeptMetadata {
  /// The resolution, and EXIF without GPS, the thumbnail and the maker's note. Those, like XMP and IPTC, can
  /// show where a picture was taken or what was taken out of it.
  Usual,
  All,
  Nothing,
};

struct EncodeOptions {
  /// For lossy formats: 1 to 100.
  int quality = 90;
  KeptMetadata metadata = KeptMetadata::Usual;
};

// The functions below throw `Unsupported` in a build without the `images` feature. The first that needs
// libvips starts it, and for the whole process blocks its untrusted loaders and turns off its cache and
// warnings.

/// Whether the file begins as an image does. False if it cannot be read, and without the `images` feature.
TESSERA_API bool is_image_file(const std::string& path);
/// The contents tell the format. Applies the EXIF orientation, converts CMYK and palettes to RGB, and gives
/// grey with alpha as RGBA. 8-bit files give uint8, and deeper ones float32. Premultiplied colours are
/// divided by their alpha, unless that is 0. An EXR gives its display window. Data that the decoder finds
/// missing is `BadFormat`.
TESSERA_API Image decode_image(std::span<const std::byte> bytes, const DecodeOptions& options = {});
/// `format` is an extension without its dot, in any case: png, jpg, jpeg, webp, tif, tiff or exr. JPEG has no
/// alpha, so there the image is laid over white. EXR is premultiplied. A side that is too long for the format
/// is `LimitExceeded`.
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
