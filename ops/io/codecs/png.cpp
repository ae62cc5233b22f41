#include <glib.h>
#include <zlib.h>

#include <cmath>
#include <memory>

#include "ops/io/codecs/png_chunks.hpp"
#include "ops/io/codecs/vips.hpp"

namespace tessera::io {
namespace {

constexpr double inches_a_metre = 1 / 0.0254;
constexpr std::string_view xmp_keyword = "XML:com.adobe.xmp";
constexpr int most_texts = 64;
constexpr std::size_t most_inflated_bytes = 1 << 20;

std::uint64_t checksum_of(ByteView bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// Up to the last chunk, or to one that is cut short. Whether that costs pixels is for the decoder to say.
std::vector<PngChunk> split_chunks(ByteView file) {
  std::vector<PngChunk> chunks;
  for (std::size_t at = png_signature.size(); chunks.empty() || chunks.back().type != "IEND";) {
    const std::size_t size = number_at(file, at, 4);
    const ByteView whole = part_of(file, at, size + 12);
    if (whole.size() < size + 12) break;
    chunks.push_back({as_text(whole.subspan(4, 4)), whole.subspan(8, size), whole});
    at += whole.size();
  }
  return chunks;
}

bool is_intact(const PngChunk& chunk) {
  const std::size_t end = chunk.whole.size() - 4;
  return checksum_of(chunk.whole.subspan(4, end - 4)) == number_at(chunk.whole, end, 4);
}

/// Nothing, if it is damaged or huge.
std::string inflated(std::string_view packed) {
  const auto text = std::make_unique_for_overwrite<char[]>(most_inflated_bytes);
  uLongf size = most_inflated_bytes;
  const int status = uncompress(reinterpret_cast<Bytef*>(text.get()), &size,
                                reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  return {text.get(), status == Z_OK ? size : 0};
}

/// A text that is not UTF-8 is taken for Latin-1.
std::string as_utf8(std::string_view text) {
  if (g_utf8_validate_len(text.data(), text.size(), nullptr) != 0) return std::string(text);
  std::string converted;
  for (const unsigned char letter : text) {
    if (letter >= 0x80) converted += static_cast<char>(0xC0 | letter >> 6);
    converted += static_cast<char>(letter >= 0x80 ? letter & 0xBF : letter);
  }
  return converted;
}

void read_text_chunk(const PngChunk& chunk, Metadata& metadata) {
  std::string_view rest = as_text(chunk.data);
  const auto skip = [&](std::size_t size) { rest.remove_prefix(std::min(size, rest.size())); };
  const auto take_word = [&] {
    const std::string_view word = rest.substr(0, rest.find('\0'));
    skip(word.size() + 1);
    return word;
  };
  const std::string keyword(take_word());
  const bool is_packed = chunk.type == "zTXt" || (chunk.type == "iTXt" && rest.starts_with('\1'));
  if (chunk.type == "zTXt") skip(1);
  if (chunk.type == "iTXt") {
    // The compression, the language and the translated keyword.
    skip(2);
    take_word();
    take_word();
  }
  const std::string text = as_utf8(is_packed ? inflated(rest) : rest);
  if (keyword == xmp_keyword) {
    metadata.xmp = copy_of(as_view(text));
  } else {
    metadata.texts.emplace(keyword, text);
  }
}

/// A whole number, if that is what was rounded to these pixels a metre.
double dpi_of(std::uint64_t pixels) {
  const double dpi = static_cast<double>(pixels) / inches_a_metre;
  return std::abs(dpi - std::round(dpi)) * inches_a_metre < 1 ? std::round(dpi) : dpi;
}

void append_text_chunk(Bytes& file, std::string_view keyword, std::string_view text) {
  if (text.empty() || keyword.empty() || keyword.size() > 79) return;
  // More programs read the plain chunk, but it is not UTF-8.
  const bool is_plain =
      keyword != xmp_keyword && std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
  Bytes data = copy_of(as_view(keyword));
  data.resize(data.size() + (is_plain ? 1 : 5));
  append(data, as_utf8(text));
  append_chunk(file, is_plain ? "tEXt" : "iTXt", data);
}

}  // namespace

void append_chunk(Bytes& file, std::string_view type, ByteView data) {
  append_number(file, data.size(), 4);
  const std::size_t start = file.size();
  append(file, type);
  append(file, data);
  append_number(file, checksum_of(part_of(file, start)), 4);
}

Raster read_png(ByteView file, const DecodeOptions& options) {
  const std::vector<PngChunk> chunks = split_chunks(file);
  if (chunks.empty() || chunks[0].type != "IHDR") fail_damaged("it has no header");
  Tags tags;
  Metadata metadata;
  int texts = 0;
  for (const PngChunk& chunk : chunks) {
    const auto is_any_of = [&](std::initializer_list<std::string_view> types) {
      return std::ranges::count(types, chunk.type) > 0;
    };
    if (!is_intact(chunk)) {
      if (is_any_of({"IHDR", "PLTE", "tRNS", "IDAT", "acTL", "fcTL", "fdAT"}))
        fail_damaged("a wrong checksum in " + std::string(chunk.type));
    } else if (chunk.type == "eXIf") {
      tags = read_exif(chunk.data);
    } else if (chunk.type == "pHYs" && number_at(chunk.data, 8, 1) == 1) {
      metadata.x_dpi = dpi_of(number_at(chunk.data, 0, 4));
      metadata.y_dpi = dpi_of(number_at(chunk.data, 4, 4));
    } else if (is_any_of({"tEXt", "zTXt", "iTXt"}) && texts++ < most_texts) {
      read_text_chunk(chunk, metadata);
    }
  }
  check_raster_size(static_cast<std::int64_t>(number_at(chunks[0].data, 0, 4)),
                    static_cast<std::int64_t>(number_at(chunks[0].data, 4, 4)), options);
  Raster raster = load_raster(file, "png", options);
  pick_png_frame(raster, chunks, options);
  raster.tags = std::move(tags);
  raster.metadata = std::move(metadata);
  return raster;
}

Bytes label_png(Bytes file, const Metadata& metadata) {
  Bytes added;
  if (metadata.x_dpi > 0) {
    Bytes density;
    for (const double dpi : {metadata.x_dpi, metadata.y_dpi})
      append_number(density, std::llround(std::min<double>(dpi * inches_a_metre, INT32_MAX)), 4);
    append_number(density, 1, 1);
    append_chunk(added, "pHYs", density);
  }
  // EXIF has an orientation if it has more than the resolution.
  if (read_exif(metadata.exif).entries.contains(orientation_tag)) append_chunk(added, "eXIf", metadata.exif);
  for (const auto& [keyword, text] : metadata.texts) append_text_chunk(added, keyword, text);
  append_text_chunk(added, xmp_keyword, as_text(metadata.xmp));

  Bytes head = copy_of(as_view(png_signature));
  std::ptrdiff_t head_size = std::ssize(head);
  for (const PngChunk& chunk : split_chunks(file)) {
    if (chunk.type == "IDAT") break;
    if (chunk.type != "pHYs" && chunk.type != "eXIf") append(head, chunk.whole);
    head_size += std::ssize(chunk.whole);
  }
  append(head, added);
  file.insert(file.erase(file.begin(), file.begin() + head_size), head.begin(), head.end());
  return file;
}

}  // namespace tessera::io
