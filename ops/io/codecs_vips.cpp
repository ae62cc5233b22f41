#include <vips/vips.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <memory>
#include <mutex>

#include "ops/io/codecs.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

struct Unref {
  void operator()(void* object) const { g_object_unref(object); }
};
template <class T>
using Object = std::unique_ptr<T, Unref>;
using Picture = Object<VipsImage>;
using Allocation = std::unique_ptr<void, void (*)(void*)>;

void start_vips() {
  static std::once_flag once;
  std::call_once(once, [] {
    // What matters comes back as an error.
    g_log_set_handler(
        "VIPS", G_LOG_LEVEL_WARNING, [](const char*, GLogLevelFlags, const char*, void*) {}, nullptr);
    if (VIPS_INIT("tessera") != 0)
      fail(ErrorCode::Unsupported, "cannot start libvips: {}", vips_error_buffer());
    vips_block_untrusted_set(TRUE);
    // A cached operation would outlive the memory that it borrows.
    vips_cache_set_max(0);
  });
}

/// Whether `recognises` holds for a trusted loader. Asking libvips to find one would also show the bytes to
/// those that are blocked, ImageMagick among them.
template <class Test>
bool any_trusted_loader(const char* suffix, const Test& recognises) {
  const bool found = std::ranges::any_of(
      std::array{"png", "jpeg", "webp", "tiff", "gif", "heif"},
      [&](const char* format) { return recognises(fmt::format("{}load_{}", format, suffix).c_str()) != 0; });
  if (!found) vips_error_clear();
  return found;
}

/// Takes the first line of what libvips has to say.
std::string take_vips_error() {
  const Allocation copy(vips_error_buffer_copy(), g_free);
  const std::string_view text = static_cast<const char*>(copy.get());
  return std::string(text.substr(0, text.find('\n')));
}

[[noreturn]] void fail_damaged() {
  // Threads share one error buffer, so another may have taken the detail.
  const std::string detail = take_vips_error();
  fail(ErrorCode::BadFormat, "the image is truncated, damaged or of an unusual kind{}",
       detail.empty() ? "" : " (" + detail + ")");
}

/// Calls a libvips operation that makes an image from an image.
template <class Operation, class... Arguments>
Picture apply(Operation operation, const Picture& input, Arguments... arguments) {
  VipsImage* output = nullptr;
  if (operation(input.get(), &output, arguments..., nullptr) != 0) fail_damaged();
  return Picture(output);
}

Bytes profile_of(const Picture& picture) {
  const void* data = nullptr;
  std::size_t size = 0;
  if (vips_image_get_typeof(picture.get(), VIPS_META_ICC_NAME) == 0 ||
      vips_image_get_blob(picture.get(), VIPS_META_ICC_NAME, &data, &size) != 0) {
    return {};
  }
  const auto* first = static_cast<const std::byte*>(data);
  return {first, first + size};
}

/// An ICC profile names its colour space at byte 16.
bool describes(const Bytes& profile, std::string_view space) {
  return profile.size() >= 20 && std::string_view(reinterpret_cast<const char*>(&profile[16]), 4) == space;
}

double white_of(const Picture& picture) {
  return picture->BandFmt == VIPS_FORMAT_UCHAR ? 255 : picture->BandFmt == VIPS_FORMAT_USHORT ? 65535 : 1;
}

/// The channels of each in turn.
Picture joined(std::vector<VipsImage*> parts) {
  VipsImage* whole = nullptr;
  if (vips_bandjoin(parts.data(), &whole, static_cast<int>(parts.size()), nullptr) != 0) fail_damaged();
  return Picture(whole);
}

/// CMYK without a profile is what editors write as the plain complement of RGB.
Picture complement_of_inks(const Picture& inks) {
  const double white = white_of(inks);
  const Picture light = apply(vips_linear1, inks, -1.0, white);
  const Picture colour = apply(vips_extract_band, light, 0, "n", 3);
  const Picture key = apply(vips_extract_band, light, 3);
  VipsImage* product = nullptr;
  if (vips_multiply(colour.get(), key.get(), &product, nullptr) != 0) fail_damaged();
  Picture rgb = apply(vips_cast, apply(vips_linear1, Picture(product), 1 / white, 0.5), inks->BandFmt);
  if (inks->Bands == 4) return rgb;
  return joined({rgb.get(), apply(vips_extract_band, inks, 4).get()});
}

/// Grey, RGB or RGBA.
Picture to_plain_channels(Picture picture) {
  const VipsInterpretation space = vips_image_guess_interpretation(picture.get());
  if (space == VIPS_INTERPRETATION_CMYK) {
    if (!describes(profile_of(picture), "CMYK")) return complement_of_inks(picture);
    return apply(vips_icc_transform, picture, "srgb", "embedded", TRUE, "depth",
                 picture->BandFmt == VIPS_FORMAT_UCHAR ? 8 : 16);
  }
  if (space == VIPS_INTERPRETATION_LAB || space == VIPS_INTERPRETATION_LABS ||
      space == VIPS_INTERPRETATION_LABQ || space == VIPS_INTERPRETATION_XYZ) {
    return apply(vips_colourspace, picture, VIPS_INTERPRETATION_sRGB);
  }
  if (picture->Bands > 4) {
    fail(ErrorCode::Unsupported, "the image has {} channels, and at most 4 can be read; save it as .npy",
         picture->Bands);
  }
  if (picture->Bands != 2) return picture;
  const Picture grey = apply(vips_extract_band, picture, 0);
  return joined({grey.get(), grey.get(), picture.get()});
}

/// Decodes on this thread, and touches memory only for rows that the file really has.
Bytes read_rows(const Picture& picture) {
  constexpr int strip_rows = 64;
  const std::size_t row_bytes = VIPS_IMAGE_SIZEOF_LINE(picture.get());
  Bytes bytes;
  bytes.reserve(row_bytes * static_cast<std::size_t>(picture->Ysize));
  const Object<VipsRegion> region(vips_region_new(picture.get()));
  for (int top = 0; top < picture->Ysize; top += strip_rows) {
    const VipsRect strip{0, top, picture->Xsize, std::min(strip_rows, picture->Ysize - top)};
    if (vips_region_prepare(region.get(), &strip) != 0) fail_damaged();
    for (int y = top; y < top + strip.height; ++y) {
      const auto* row = reinterpret_cast<const std::byte*>(VIPS_REGION_ADDR(region, 0, y));
      bytes.insert(bytes.end(), row, row + row_bytes);
    }
  }
  return bytes;
}

Array widen_to_floats(const Shape& shape, const Bytes& samples) {
  Array floats = Array::zeros(shape, DType::Float32);
  const std::span values(reinterpret_cast<const std::uint16_t*>(samples.data()), samples.size() / 2);
  std::ranges::transform(values, reinterpret_cast<float*>(floats.bytes.data()),
                         [](std::uint16_t value) { return static_cast<float>(value) / 65535; });
  return floats;
}

Picture open_image(std::span<const std::byte> bytes, const DecodeOptions& options) {
  if (bytes.empty()) fail(ErrorCode::BadFormat, "the file is empty");
  const auto recognises = [&](const char* loader) {
    return vips_foreign_is_a_buffer(loader, bytes.data(), bytes.size());
  };
  if (!any_trusted_loader("buffer", recognises)) {
    fail(ErrorCode::BadFormat,
         "this is not a whole PNG, JPEG, WebP, TIFF, GIF, HEIF, AVIF or EXR image, nor an .npy file");
  }
  Picture picture(vips_image_new_from_buffer(bytes.data(), bytes.size(), "", "access", VIPS_ACCESS_SEQUENTIAL,
                                             "fail_on", VIPS_FAIL_ON_ERROR, nullptr));
  if (!picture) fail_damaged();
  check_pixel_limit(picture->Xsize, picture->Ysize, options);
  if (vips_image_get_orientation(picture.get()) == 1) return picture;
  // Turning needs the rows in any order.
  const Picture whole(vips_image_copy_memory(picture.get()));
  if (!whole) fail_damaged();
  return apply(vips_autorot, whole);
}

/// Clamps and rounds as `draw` does: NaN is 0, and halves go up.
template <class Sample>
Bytes quantise(std::span<const float> values) {
  constexpr double white = std::numeric_limits<Sample>::max();
  Bytes bytes(values.size() * sizeof(Sample));
  std::ranges::transform(values, reinterpret_cast<Sample*>(bytes.data()), [](float value) {
    return static_cast<Sample>(value > 0 ? std::floor(std::min(value, 1.0F) * white + 0.5) : 0);
  });
  return bytes;
}

/// Bytes as deeper samples, which end at `white`.
template <class Sample>
Bytes deepen(const Bytes& values, Sample white) {
  Bytes bytes(values.size() * sizeof(Sample));
  std::ranges::transform(values, reinterpret_cast<Sample*>(bytes.data()), [&](std::byte value) {
    return static_cast<Sample>(std::to_integer<int>(value) * white / 255);
  });
  return bytes;
}

/// The pixels at `bits` a sample. The picture borrows them, or `storage`.
Picture wrap_pixels(const Array& pixels, int bits, Bytes& storage) {
  if (pixels.dtype == DType::UInt8 && bits > 8)
    storage = bits == 16 ? deepen<std::uint16_t>(pixels.bytes, 65535) : deepen<float>(pixels.bytes, 1);
  if (pixels.dtype == DType::Float32 && bits < 32) {
    const std::span values(reinterpret_cast<const float*>(pixels.bytes.data()), pixels.bytes.size() / 4);
    storage = bits == 8 ? quantise<std::uint8_t>(values) : quantise<std::uint16_t>(values);
  }
  const Bytes& samples = storage.empty() ? pixels.bytes : storage;
  const auto channels = static_cast<int>(pixels.shape[2]);
  const VipsBandFormat format = bits == 8    ? VIPS_FORMAT_UCHAR
                                : bits == 16 ? VIPS_FORMAT_USHORT
                                             : VIPS_FORMAT_FLOAT;
  Picture picture(vips_image_new_from_memory(samples.data(), samples.size(),
                                             static_cast<int>(pixels.shape[1]),
                                             static_cast<int>(pixels.shape[0]), channels, format));
  if (!picture)
    fail(ErrorCode::LimitExceeded, "cannot make an image of {}: {}", pixels.shape, take_vips_error());
  if (channels == 1) {
    picture->Type = bits == 16 ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_B_W;
  } else {
    picture->Type = bits == 16 ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB;
  }
  return picture;
}

struct Format {
  std::string_view extension;
  int max_bits;
  std::string_view saver;  ///< As libvips names it, with "{}" for the quality.
};

constexpr auto formats = std::to_array<Format>({
    // With the row filter, level 3 makes smaller photographs than libvips's default, and sooner.
    {"png", 16, ".png[compression=3,filter=up"},
    {"jpg", 8, ".jpg[Q={},background=255"},
    {"jpeg", 8, ".jpg[Q={},background=255"},
    {"webp", 8, ".webp[Q={}"},
    {"tif", 32, ".tif[compression=deflate"},
    {"tiff", 32, ".tif[compression=deflate"},
});

void check_image(const Image& image, const EncodeOptions& options) {
  const Array& pixels = image.pixels;
  pixels.validate();
  require(
      pixels.shape.rank() == 3 && pixels.shape.elements() > 0 && pixels.shape[2] <= 4 && pixels.shape[2] != 2,
      "an image is [H, W, C] with 1, 3 or 4 channels and at least one pixel, but this is {}", pixels.shape);
  require(pixels.dtype == DType::UInt8 || pixels.dtype == DType::Float32,
          "an image is uint8 or float32, but this is {}", pixels.dtype);
  require(image.bits == 8 || image.bits == 16 || image.bits == 32,
          "an image has 8, 16 or 32 bits a sample, not {}", image.bits);
  require(options.quality >= 1 && options.quality <= 100, "the quality is 1 to 100, not {}", options.quality);
}

}  // namespace

bool is_image_file(const std::string& path) {
  std::array<char, 4> start{};
  if (!std::ifstream(path, std::ios::binary).read(start.data(), start.size())) return false;
  if (is_exr(std::as_bytes(std::span(start)))) return true;
  start_vips();
  const Object<VipsSource> source(vips_source_new_from_file(path.c_str()));
  return source && any_trusted_loader("source", [&](const char* loader) {
           return vips_foreign_is_a_source(loader, source.get());
         });
}

void check_image_header(const std::string& path, std::span<const std::byte> start,
                        const DecodeOptions& options) {
  if (is_exr(start)) return check_exr_header(start, options);
  if (!is_image_file(path)) return;
  // A TIFF's header may lie anywhere in the file.
  const Object<VipsSource> source(vips_source_new_from_file(path.c_str()));
  if (!source) fail_damaged();
  const Picture picture(
      vips_image_new_from_source(source.get(), "", "access", VIPS_ACCESS_SEQUENTIAL, nullptr));
  if (!picture) fail_damaged();
  check_pixel_limit(picture->Xsize, picture->Ysize, options);
}

Image decode_image(std::span<const std::byte> bytes, const DecodeOptions& options) {
  if (is_exr(bytes)) return decode_exr(bytes, options);
  start_vips();
  Picture picture = to_plain_channels(open_image(bytes, options));
  Image image{.profile = profile_of(picture)};
  if (!describes(image.profile, "RGB ")) image.profile.clear();

  const Shape shape{picture->Ysize, picture->Xsize, picture->Bands};
  if (picture->BandFmt == VIPS_FORMAT_UCHAR) {
    image.pixels = {shape, DType::UInt8, read_rows(picture)};
  } else if (picture->BandFmt == VIPS_FORMAT_USHORT) {
    image.pixels = widen_to_floats(shape, read_rows(picture));
    image.bits = 16;
  } else if (vips_band_format_isfloat(picture->BandFmt) != 0) {
    image.pixels = {shape, DType::Float32, read_rows(apply(vips_cast, picture, VIPS_FORMAT_FLOAT))};
    image.bits = 32;
  } else {
    fail(ErrorCode::Unsupported, "the image's samples are of type {}, which has no white; save it as .npy",
         vips_enum_nick(VIPS_TYPE_BAND_FORMAT, picture->BandFmt));
  }
  image.pixels.validate();
  return image;
}

Bytes encode_image(const Image& image, std::string_view format, const EncodeOptions& options) {
  check_image(image, options);
  std::string extension(format);
  for (char& letter : extension) letter = g_ascii_tolower(letter);
  if (extension == "exr") return encode_exr(image.pixels);
  const auto* found = std::ranges::find(formats, extension, &Format::extension);
  require(found != formats.end(), "'{}' is not an image format; use png, jpg, webp, tif or exr", format);

  start_vips();
  Bytes storage;
  const Picture picture = wrap_pixels(image.pixels, std::min(image.bits, found->max_bits), storage);
  const bool has_profile = picture->Bands >= 3 && !image.profile.empty();
  if (has_profile) {
    vips_image_set_blob_copy(picture.get(), VIPS_META_ICC_NAME, image.profile.data(), image.profile.size());
  }
  const std::string saver =
      fmt::format(fmt::runtime(found->saver), options.quality) + (has_profile ? "]" : ",strip]");
  void* data = nullptr;
  std::size_t size = 0;
  if (vips_image_write_to_buffer(picture.get(), saver.c_str(), &data, &size, nullptr) != 0) {
    fail(ErrorCode::Unsupported, "cannot encode {} as {}: {}", image.pixels.shape, extension,
         take_vips_error());
  }
  const Allocation owner(data, g_free);
  const auto* first = static_cast<const std::byte*>(data);
  return {first, first + size};
}

std::string base64(std::span<const std::byte> bytes) {
  const Allocation text(g_base64_encode(reinterpret_cast<const guchar*>(bytes.data()), bytes.size()), g_free);
  return static_cast<const char*>(text.get());
}

}  // namespace tessera::io
