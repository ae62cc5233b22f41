// Which reader or writer a file goes to.

#include <array>
#include <cctype>
#include <fstream>

#include <tessera/unstable/files.hpp>

#include "ops/io/codecs/metadata.hpp"
#include "ops/io/codecs/png_chunks.hpp"
#include "ops/io/codecs/vips.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

using namespace std::string_view_literals;

/// Named as in vips.hpp, or "exr". Nothing, for a file that is no image.
std::string_view format_of_file(ByteView start) {
  const auto begins = [&](std::string_view magic) { return as_text(start).starts_with(magic); };
  if (begins(png_signature)) return "png";
  if (begins("\xFF\xD8")) return "jpeg";
  if (begins("II*\0"sv) || begins("MM\0*"sv) || begins("II+\0"sv) || begins("MM\0+"sv)) return "tiff";
  if (begins("GIF8")) return "gif";
  if (begins("RIFF") && as_text(part_of(start, 8, 4)) == "WEBP") return "webp";
  if (begins("v/1\1")) return "exr";
  return is_heif(start) ? "heif" : "";
}

std::string_view format_at(const std::string& path) {
  std::array<char, 12> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return format_of_file(std::as_bytes(std::span(start)));
}

Raster read_raster(ByteView file, std::string_view format, const DecodeOptions& options) {
  if (format == "png") return read_png(file, options);
  if (format == "jpeg") return read_jpeg(file, options);
  if (format == "tiff") return read_tiff(file, options);
  if (format == "gif") return read_gif(file, options);
  if (format == "webp") return read_webp(file, options);
  if (format == "heif") return read_heif(file, options);
  if (file.empty()) fail(ErrorCode::BadFormat, "the file is empty");
  fail(ErrorCode::BadFormat,
       "this is not a PNG, JPEG, WebP, TIFF, GIF, HEIF, AVIF or EXR image, nor an .npy file");
}

Array take_pixels(Raster& raster) {
  const Shape shape{raster.height, raster.width, raster.channels};
  if (raster.bits != 16)
    return {shape, raster.bits == 8 ? DType::UInt8 : DType::Float32, std::move(raster.samples)};
  Array floats = Array::zeros(shape, DType::Float32);
  std::ranges::transform(samples_in<std::uint16_t>(raster.samples), samples_in<float>(floats.bytes).begin(),
                         [](std::uint16_t value) { return static_cast<float>(value) / 65535; });
  return floats;
}

struct Writer {
  std::string_view extension;
  int max_bits;
  std::int64_t max_side;
  std::string_view saver;  ///< As libvips names it, with "{}" for the quality.
  Bytes (*label)(Bytes, const Metadata&);
};

constexpr auto writers = std::to_array<Writer>({
    // With the row filter, level 3 makes smaller photographs than libvips's default, and sooner.
    {"png", 16, longest_side, "png[compression=3,filter=up]", label_png},
    {"jpg", 8, 65500, "jpg[Q={},background=255]", label_jpeg},
    {"jpeg", 8, 65500, "jpg[Q={},background=255]", label_jpeg},
    {"webp", 8, 16383, "webp[Q={}]", label_webp},
    {"tif", 32, longest_side, "tif[compression=deflate]", label_tiff},
    {"tiff", 32, longest_side, "tif[compression=deflate]", label_tiff},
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

bool is_image_file(const std::string& path) { return !format_at(path).empty(); }

void check_image_header(const std::string& path, std::span<const std::byte> start,
                        const DecodeOptions& options) {
  const std::string_view format = format_of_file(start);
  if (format == "exr") {
    check_exr_header(start, options);
  } else if (format == "tiff") {
    check_tiff_header(path, options);
  } else if (!format.empty()) {
    check_header_with_vips(path, format, options);
  }
}

Image decode_image(std::span<const std::byte> bytes, const DecodeOptions& options) {
  const std::string_view format = format_of_file(bytes);
  if (format == "exr") return decode_exr(bytes, options);
  Raster raster = read_raster(bytes, format, options);
  const double tagged = raster.tags.number(orientation_tag);
  const int orientation = tagged >= 1 && tagged <= 8 ? static_cast<int>(tagged) : 1;
  make_plain_and_upright(raster, orientation);
  Image image{.pixels = take_pixels(raster),
              .bits = raster.bits,
              .profile = describes(raster.profile, "RGB ") ? raster.profile : Bytes(),
              .metadata = gather_metadata(std::move(raster.metadata), std::move(raster.tags), orientation),
              .has_fourth_band = raster.has_extra_band && raster.channels == 4};
  image.pixels.validate();
  return image;
}

Bytes encode_image(const Image& image, std::string_view format, const EncodeOptions& options) {
  check_image(image, options);
  std::string extension(format);
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const bool has_band = image.has_fourth_band && image.pixels.shape[2] == 4;
  const bool is_tiff = extension.starts_with("tif");
  require(!has_band || is_tiff || extension == "png",
          "the image's fourth band is not alpha, and {} would take it for that; write tif or png, or slice "
          "it off",
          extension);
  if (extension == "exr") return encode_exr(image, options.metadata);
  const auto* writer = std::ranges::find(writers, extension, &Writer::extension);
  require(writer != writers.end(), "'{}' is not an image format; use png, jpg, webp, tif or exr", format);
  const Shape& shape = image.pixels.shape;
  if (std::max(shape[0], shape[1]) > writer->max_side) {
    fail(ErrorCode::LimitExceeded,
         "the image is {}x{}, past the limit of {} pixels a side for {}; write exr or npy", shape[1],
         shape[0], writer->max_side, extension);
  }
  const std::string saver = fmt::format(fmt::runtime(writer->saver), options.quality);
  const auto label = has_band && is_tiff ? label_tiff_of_bands : writer->label;
  return label(save_pixels(image, std::min(image.bits, writer->max_bits), saver),
               select_metadata(image, options.metadata));
}

}  // namespace tessera::io

std::string tessera::unstable::float_format_of(const std::string& path,
                                               const io::DecodeOptions& options) try {
  const std::string_view format = io::format_at(path);
  return format == "exr"                                                  ? "exr"
         : format == "tiff" && io::check_tiff_header(path, options) == 32 ? "tif"
                                                                          : "";
} catch (const Error&) {
  return "";
}
