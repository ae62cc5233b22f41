#include <half.h>

#include <array>
#include <cstring>
#include <memory>

#include "ops/io/codecs/tiff_file.hpp"
#include "ops/io/codecs/vips.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

constexpr TagId xmp_tag{Directory::Main, TIFFTAG_XMLPACKET};
constexpr TagId iptc_tag{Directory::Main, TIFFTAG_RICHTIFFIPTC};
constexpr TagId extra_samples_tag{Directory::Main, TIFFTAG_EXTRASAMPLES};
constexpr TagId profile_tag{Directory::Main, TIFFTAG_ICCPROFILE};

/// Who turns a page's stored values into samples.
enum class TiffDecoder {
  Plain,  ///< They are samples already.
  Rgba,   ///< libtiff, from YCbCr.
  Vips,   ///< libvips, from a palette, packed bits, Lab or JPEG 2000.
};

struct TiffPage {
  Raster raster;  ///< Without samples.
  int stored_bits = 8;
  TiffDecoder decoder = TiffDecoder::Plain;
};

void check_depth(int bits, int format, bool may_be_packed) {
  const bool is_float = format == SAMPLEFORMAT_IEEEFP;
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (is_float && (bits == 16 || bits == 32 || bits == 64)) return;
  if (is_unsigned && (bits == 8 || bits == 16 || (may_be_packed && (bits == 1 || bits == 2 || bits == 4))))
    return;
  fail(ErrorCode::Unsupported,
       "the TIFF's samples are {}-bit {}, which cannot be read; save it with 8 or 16 unsigned bits, as "
       "floats, "
       "or as .npy",
       bits,
       is_float                     ? "floats"
       : is_unsigned                ? "unsigned integers"
       : format == SAMPLEFORMAT_INT ? "signed integers"
                                    : "complex numbers");
}

TiffPage describe_page(const TiffFile& file, const DecodeOptions& options) {
  const int colours = file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const int compression = file.field(TIFFTAG_COMPRESSION);
  const int format = file.field(TIFFTAG_SAMPLEFORMAT);
  const int bits = file.field(TIFFTAG_BITSPERSAMPLE);
  const int channels = file.field(TIFFTAG_SAMPLESPERPIXEL);
  TiffPage page{{.width = file.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                 .height = file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                 .channels = channels,
                 .bits = format == SAMPLEFORMAT_IEEEFP ? 32 : std::max(bits, 8),
                 .is_cmyk = colours == PHOTOMETRIC_SEPARATED && channels >= 4 &&
                            file.field(TIFFTAG_INKSET) == INKSET_CMYK},
                bits};
  check_raster_size(page.raster.width, page.raster.height, options);
  check_channel_count(channels, page.raster.is_cmyk);
  if (const auto slices = file.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH); slices > 1)
    fail(ErrorCode::Unsupported, "the TIFF is a volume of {} slices; save it as pages or as .npy", slices);

  const bool is_grey = colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_MINISWHITE;
  const bool is_jpeg_2000 = compression >= 33003 && compression <= 33005;
  if (colours != PHOTOMETRIC_LOGLUV)
    check_depth(bits, format, colours == PHOTOMETRIC_PALETTE || (is_grey && channels == 1));
  if (!is_jpeg_2000 && TIFFIsCODECConfigured(compression) == 0)
    fail(ErrorCode::Unsupported, "the TIFF's compression, number {}, cannot be read", compression);
  if (is_jpeg_2000 || bits < 8 || colours == PHOTOMETRIC_PALETTE || colours == PHOTOMETRIC_CIELAB ||
      colours == PHOTOMETRIC_LOGLUV) {
    page.decoder = TiffDecoder::Vips;
    page.raster.bits = 8;
  } else if (colours == PHOTOMETRIC_YCBCR && bits == 8 && channels == 3) {
    page.decoder = TiffDecoder::Rgba;
  } else if (!is_grey && colours != PHOTOMETRIC_RGB && !page.raster.is_cmyk) {
    fail(ErrorCode::Unsupported, "the TIFF's colour space, number {}, cannot be read; save it as RGB",
         colours);
  }
  return page;
}

/// A decoded strip or tile, of all channels or of one.
struct TiffBlock {
  std::int64_t left, top, width, height;
  int plane;
  const std::byte* data;
  std::size_t row_bytes;
};

/// Decodes the page from the top down.
template <class Use>
void for_each_block(TiffFile& file, const Raster& raster, const Use& use) {
  TIFF* tiff = file.get();
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const std::int64_t width = is_tiled ? file.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : raster.width;
  const std::int64_t height = file.field<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const tmsize_t size = is_tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
  const std::size_t row_bytes = is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
  if (width < 1 || height < 1 || size < 1 ||
      (is_tiled && width > std::max<std::int64_t>(4 * raster.width * raster.height, 1 << 26) / height))
    fail_damaged("its strips or tiles have an impossible size");
  const int planes = file.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? raster.channels : 1;
  const auto data = std::make_unique_for_overwrite<std::byte[]>(size);
  for (std::int64_t top = 0; top < raster.height; top += height) {
    for (std::int64_t left = 0; left < raster.width; left += width) {
      for (int plane = 0; plane < planes; ++plane) {
        // Given a size, libtiff would read an uncompressed strip that the file says it lacks.
        const auto read = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
        const std::uint32_t index =
            is_tiled ? TIFFComputeTile(tiff, left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane);
        file.decode([&] { return read(tiff, index, data.get(), -1) > 0; });
        use(TiffBlock{left, top, std::min(width, raster.width - left), std::min(height, raster.height - top),
                      plane, data.get(), row_bytes});
      }
    }
  }
}

/// Copies `count` samples to every `step`th place.
template <class Stored, class Sample>
void spread_samples(const std::byte* from, std::byte* to, std::size_t count, std::size_t step) {
  if (std::is_same_v<Stored, Sample> && step == 1) {
    std::memcpy(to, from, count * sizeof(Sample));
    return;
  }
  for (std::size_t i = 0; i < count; ++i)
    reinterpret_cast<Sample*>(to)[i * step] = static_cast<Sample>(reinterpret_cast<const Stored*>(from)[i]);
}

void read_plain(TiffFile& file, Raster& raster, int stored_bits) {
  const auto spread = raster.bits == 8    ? spread_samples<std::uint8_t, std::uint8_t>
                      : raster.bits == 16 ? spread_samples<std::uint16_t, std::uint16_t>
                      : stored_bits == 16 ? spread_samples<Imath::half, float>
                      : stored_bits == 32 ? spread_samples<float, float>
                                          : spread_samples<double, float>;
  const int step = file.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? raster.channels : 1;
  const int sample_bytes = raster.bits / 8;
  // Memory is touched only for rows that the file really has.
  raster.samples.reserve(raster.row_bytes() * raster.height);
  for_each_block(file, raster, [&](const TiffBlock& block) {
    raster.samples.resize((block.top + block.height) * raster.row_bytes());
    for (std::int64_t y = 0; y < block.height; ++y) {
      const std::int64_t first =
          ((block.top + y) * raster.width + block.left) * raster.channels + block.plane;
      spread(block.data + y * block.row_bytes, &raster.samples[first * sample_bytes],
             block.width * raster.channels / step, step);
    }
  });

  if (file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) == PHOTOMETRIC_MINISWHITE &&
      raster.bits < 32) {
    for (std::size_t pixel = 0; pixel < raster.samples.size(); pixel += raster.channels * sample_bytes) {
      for (std::byte& byte : std::span(raster.samples).subspan(pixel, sample_bytes)) byte = ~byte;
    }
  }
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(file.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  if (extras > 0 && kinds[extras - 1] == EXTRASAMPLE_ASSOCALPHA) unpremultiply(raster, raster.channels - 1);
}

void read_as_rgba(TiffFile& file, Raster& raster) {
  const auto count = static_cast<std::size_t>(raster.width * raster.height);
  const auto pixels = std::make_unique_for_overwrite<std::uint32_t[]>(count);
  // Asking for the file's own orientation leaves the rows as they are stored.
  file.decode([&] {
    return TIFFReadRGBAImageOriented(file.get(), raster.width, raster.height, pixels.get(),
                                     file.field(TIFFTAG_ORIENTATION), 1) != 0;
  });
  raster.samples.reserve(3 * count);
  for (const std::uint32_t pixel : std::span(pixels.get(), count))
    append_number(raster.samples, pixel, 3, ByteOrder::Little);
}

/// Scientific programs describe a file's layout as JSON, XML or settings, and would misread another file by
/// it.
bool describes_layout(std::string_view description) {
  constexpr auto starts = std::to_array<std::string_view>({"{", "<", "ImageJ=", "Aperio", "shape="});
  return std::ranges::any_of(starts, [&](std::string_view start) { return description.starts_with(start); });
}

Bytes labelled(Bytes file, const Metadata& metadata, bool has_extra_band) {
  const ByteOrder order = as_text(file).starts_with("MM") ? ByteOrder::Big : ByteOrder::Little;
  const std::uint64_t directory = number_at(file, 4, 4, order);
  Tags tags = read_page_tags(file, directory);
  // TIFF needs a resolution, and one without a unit says only that pixels are square.
  tags.set_number(x_resolution_tag, TagType::Fraction, 1);
  tags.set_number(y_resolution_tag, TagType::Fraction, 1);
  tags.set_number(resolution_unit_tag, TagType::Short, RESUNIT_NONE);
  for (const auto& [id, tag] : read_exif(metadata.exif).entries) tags.entries[id] = tag;
  if (!metadata.xmp.empty()) tags.entries[xmp_tag] = {TagType::Byte, metadata.xmp};
  if (!metadata.iptc.empty()) tags.entries[iptc_tag] = {TagType::Opaque, metadata.iptc};
  if (has_extra_band) tags.set_number(extra_samples_tag, TagType::Short, EXTRASAMPLE_UNSPECIFIED);
  // libtiff writes the directory after the pixels.
  file.resize(directory);
  append_tags(file, tags);
  return file;
}

}  // namespace

int check_tiff_header(const std::string& path, const DecodeOptions& options) {
  TiffFile file(path);
  file.go_to_page(options);
  return describe_page(file, options).raster.bits;
}

Raster read_tiff(ByteView file, const DecodeOptions& options) {
  TiffFile tiff(file);
  tiff.go_to_page(options);
  const TiffPage page = describe_page(tiff, options);
  Raster raster = page.raster;
  Tags tags = read_page_tags(file, TIFFCurrentDirOffset(tiff.get()));
  if (page.decoder == TiffDecoder::Plain) {
    read_plain(tiff, raster, page.stored_bits);
  } else if (page.decoder == TiffDecoder::Rgba) {
    read_as_rgba(tiff, raster);
  } else {
    // libvips would not hear of lost data, as in a fax.
    if (TIFFIsCODECConfigured(tiff.field(TIFFTAG_COMPRESSION)) != 0)
      for_each_block(tiff, raster, [](const TiffBlock&) {});
    raster = load_raster(file, "tiff", options, static_cast<int>(TIFFCurrentDirectory(tiff.get())));
  }
  // Old programs wrote alpha without this tag.
  const ByteView extras = tags.bytes(extra_samples_tag);
  raster.has_extra_band =
      extras.size() >= 2 && number_at(extras, extras.size() - 2, 2) == EXTRASAMPLE_UNSPECIFIED;
  if (describes_layout(tags.text(description_tag))) tags.entries.erase(description_tag);
  raster.profile = copy_of(tags.bytes(profile_tag));
  raster.metadata = {.xmp = copy_of(tags.bytes(xmp_tag)), .iptc = copy_of(tags.bytes(iptc_tag))};
  raster.tags = std::move(tags);
  return raster;
}

Bytes label_tiff(Bytes file, const Metadata& metadata) { return labelled(std::move(file), metadata, false); }

Bytes label_tiff_of_bands(Bytes file, const Metadata& metadata) {
  return labelled(std::move(file), metadata, true);
}

}  // namespace tessera::io
