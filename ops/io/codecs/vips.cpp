#include "ops/io/codecs/vips.hpp"

#include <vips/vips.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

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

/// Takes the first line of what libvips has to say.
std::string take_vips_error() {
  const Allocation copy(vips_error_buffer_copy(), g_free);
  const std::string_view text = static_cast<const char*>(copy.get());
  return std::string(text.substr(0, text.find('\n')));
}

[[noreturn]] void fail_in_vips() {
  // Threads share one error buffer, so another may have taken the detail.
  const std::string detail = take_vips_error();
  if (detail.find("out of memory") != std::string::npos) throw std::bad_alloc();
  fail_damaged(detail);
}

/// Calls a libvips operation that makes an image from an image.
template <class Operation, class... Arguments>
Picture operate(Operation operation, const Picture& input, Arguments... arguments) {
  VipsImage* output = nullptr;
  if (operation(input.get(), &output, arguments..., nullptr) != 0) fail_in_vips();
  return Picture(output);
}

Bytes blob_of(const Picture& picture, const char* name) {
  const void* data = nullptr;
  std::size_t size = 0;
  if (vips_image_get_typeof(picture.get(), name) == 0 ||
      vips_image_get_blob(picture.get(), name, &data, &size) != 0)
    return {};
  return copy_of({static_cast<const std::byte*>(data), size});
}

VipsBandFormat format_of(int bits) {
  return bits == 8 ? VIPS_FORMAT_UCHAR : bits == 16 ? VIPS_FORMAT_USHORT : VIPS_FORMAT_FLOAT;
}

/// Borrows the samples.
Picture wrap_samples(ByteView samples, const Shape& shape, int bits, ByteView profile) {
  start_vips();
  Picture picture(vips_image_new_from_memory(samples.data(), samples.size(), static_cast<int>(shape[1]),
                                             static_cast<int>(shape[0]), static_cast<int>(shape[2]),
                                             format_of(bits)));
  if (!picture) fail(ErrorCode::LimitExceeded, "cannot make an image of {}: {}", shape, take_vips_error());
  if (shape[2] < 3) {
    picture->Type = bits == 16 ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_B_W;
  } else {
    picture->Type = bits == 16 ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB;
  }
  if (!profile.empty())
    vips_image_set_blob_copy(picture.get(), VIPS_META_ICC_NAME, profile.data(), profile.size());
  return picture;
}

double white_of(const Picture& picture) {
  return picture->BandFmt == VIPS_FORMAT_UCHAR ? 255 : picture->BandFmt == VIPS_FORMAT_USHORT ? 65535 : 1;
}

/// The channels of each in turn.
Picture joined(std::vector<VipsImage*> parts) {
  VipsImage* whole = nullptr;
  if (vips_bandjoin(parts.data(), &whole, static_cast<int>(parts.size()), nullptr) != 0) fail_in_vips();
  return Picture(whole);
}

/// CMYK without a profile is what editors write as the plain complement of RGB.
Picture complement_of_inks(const Picture& inks) {
  const double white = white_of(inks);
  const Picture light = operate(vips_linear1, inks, -1.0, white);
  const Picture colour = operate(vips_extract_band, light, 0, "n", 3);
  const Picture key = operate(vips_extract_band, light, 3);
  VipsImage* product = nullptr;
  if (vips_multiply(colour.get(), key.get(), &product, nullptr) != 0) fail_in_vips();
  const double rounding = white == 1 ? 0 : 0.5;
  Picture rgb =
      operate(vips_cast, operate(vips_linear1, Picture(product), 1 / white, rounding), inks->BandFmt);
  if (inks->Bands == 4) return rgb;
  return joined({rgb.get(), operate(vips_extract_band, inks, 4).get()});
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
    if (vips_region_prepare(region.get(), &strip) != 0) fail_in_vips();
    for (int y = top; y < top + strip.height; ++y) {
      const auto* row = reinterpret_cast<const std::byte*>(VIPS_REGION_ADDR(region, 0, y));
      bytes.insert(bytes.end(), row, row + row_bytes);
    }
  }
  return bytes;
}

/// Replaces the raster's size, samples and profile.
void read_into(Raster& raster, const Picture& picture) {
  raster.samples = read_rows(picture);
  raster.width = picture->Xsize;
  raster.height = picture->Ysize;
  raster.channels = picture->Bands;
  raster.bits = 8 * static_cast<int>(VIPS_IMAGE_SIZEOF_ELEMENT(picture.get()));
  raster.profile = blob_of(picture, VIPS_META_ICC_NAME);
}

/// Calls the format's own loader. Asking libvips to find one would also show the bytes to those that are
/// blocked, ImageMagick among them.
Picture open_source(const Object<VipsSource>& source, std::string_view format, int page) {
  if (!source) fail_in_vips();
  const std::string loader = fmt::format("{}load_source", format);
  VipsImage* picture = nullptr;
  // Not every loader takes a page, and a null name ends the options.
  if (vips_call(loader.c_str(), source.get(), &picture, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                VIPS_FAIL_ON_ERROR, page > 0 || format == "heif" ? "page" : nullptr, page, nullptr) != 0)
    fail_in_vips();
  return Picture(picture);
}

Picture open_bytes(ByteView file, std::string_view format, int page) {
  start_vips();
  return open_source(Object<VipsSource>(vips_source_new_from_memory(file.data(), file.size())), format, page);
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

/// The pixels at `bits` a sample, or nothing if they are so already.
Bytes convert_depth(const Array& pixels, int bits) {
  if (pixels.dtype == DType::UInt8 && bits > 8)
    return bits == 16 ? deepen<std::uint16_t>(pixels.bytes, 65535) : deepen<float>(pixels.bytes, 1);
  if (pixels.dtype == DType::UInt8 || bits == 32) return {};
  const std::span values(reinterpret_cast<const float*>(pixels.bytes.data()), pixels.bytes.size() / 4);
  return bits == 8 ? quantise<std::uint8_t>(values) : quantise<std::uint16_t>(values);
}

}  // namespace

bool is_heif(ByteView start) {
  if (as_text(part_of(start, 4, 4)) != "ftyp") return false;
  start_vips();
  if (vips_type_find("VipsOperation", "heifload_buffer") == 0) return false;
  // libvips does not know the brand of an animated AVIF, but reads its cover picture.
  return as_text(part_of(start, 8, 4)) == "avis" ||
         vips_foreign_is_a_buffer("heifload_buffer", start.data(), start.size()) != 0;
}

void check_header_with_vips(const std::string& path, std::string_view format, const DecodeOptions& options) {
  start_vips();
  const Picture picture = open_source(Object<VipsSource>(vips_source_new_from_file(path.c_str())), format, 0);
  check_raster_size(picture->Xsize, picture->Ysize, options);
}

int count_pages(ByteView file, std::string_view format) {
  // `vips_image_get_n_pages` takes a long animation for one page.
  const Picture picture = open_bytes(file, format, 0);
  int count = 1;
  if (vips_image_get_typeof(picture.get(), VIPS_META_N_PAGES) != 0)
    vips_image_get_int(picture.get(), VIPS_META_N_PAGES, &count);
  return count;
}

Raster load_raster(ByteView file, std::string_view format, const DecodeOptions& options, int page) {
  Picture picture = open_bytes(file, format, page);
  check_raster_size(picture->Xsize, picture->Ysize, options);
  Raster raster{.tags = read_exif(blob_of(picture, VIPS_META_EXIF_NAME)),
                .metadata = {.xmp = blob_of(picture, VIPS_META_XMP_NAME)}};
  const VipsInterpretation space = vips_image_guess_interpretation(picture.get());
  if (space == VIPS_INTERPRETATION_LAB || space == VIPS_INTERPRETATION_LABS ||
      space == VIPS_INTERPRETATION_LABQ || space == VIPS_INTERPRETATION_XYZ) {
    picture = operate(vips_colourspace, picture, VIPS_INTERPRETATION_sRGB);
  }
  raster.is_cmyk = space == VIPS_INTERPRETATION_CMYK;
  check_channel_count(picture->Bands, raster.is_cmyk);
  read_into(raster, picture);
  return raster;
}

void make_plain_and_upright(Raster& raster, int orientation) {
  if (!raster.is_cmyk && raster.channels != 2 && orientation == 1) return;
  // The pictures below borrow them, and the raster gets new ones.
  const Bytes samples = std::move(raster.samples);
  Picture picture =
      wrap_samples(samples, {raster.height, raster.width, raster.channels}, raster.bits, raster.profile);
  if (raster.is_cmyk) picture->Type = VIPS_INTERPRETATION_CMYK;
  vips_image_set_int(picture.get(), VIPS_META_ORIENTATION, orientation);
  picture = operate(vips_autorot, picture);
  if (raster.is_cmyk && describes(raster.profile, "CMYK")) {
    picture =
        operate(vips_icc_transform, picture, "srgb", "embedded", TRUE, "depth", raster.bits == 8 ? 8 : 16);
  } else if (raster.is_cmyk) {
    picture = complement_of_inks(picture);
  } else if (raster.channels == 2) {
    const Picture grey = operate(vips_extract_band, picture, 0);
    picture = joined({grey.get(), grey.get(), picture.get()});
  }
  raster.is_cmyk = false;
  read_into(raster, picture);
}

Bytes save_pixels(const Image& image, int bits, std::string saver) {
  const Array& pixels = image.pixels;
  const Bytes converted = convert_depth(pixels, bits);
  const ByteView profile = pixels.shape[2] >= 3 ? ByteView(image.profile) : ByteView();
  const Picture picture =
      wrap_samples(converted.empty() ? pixels.bytes : converted, pixels.shape, bits, profile);
  if (profile.empty()) saver.insert(saver.size() - 1, ",strip");
  void* data = nullptr;
  std::size_t size = 0;
  if (vips_image_write_to_buffer(picture.get(), ("." + saver).c_str(), &data, &size, nullptr) != 0) {
    fail(ErrorCode::Unsupported, "cannot encode {} as {}: {}", pixels.shape, saver.substr(0, saver.find('[')),
         take_vips_error());
  }
  const Allocation owner(data, g_free);
  return copy_of({static_cast<const std::byte*>(data), size});
}

std::string base64(std::span<const std::byte> bytes) {
  const Allocation text(g_base64_encode(reinterpret_cast<const guchar*>(bytes.data()), bytes.size()), g_free);
  return static_cast<const char*>(text.get());
}

}  // namespace tessera::io
