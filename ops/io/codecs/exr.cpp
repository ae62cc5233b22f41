// EXR's colours are premultiplied, and its picture is the display window, whatever pixels the file stores.

#include <IexBaseExc.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStandardAttributes.h>
#include <ImfStdIO.h>
#include <ImfVersion.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <vector>

#include "ops/io/codecs/metadata.hpp"
#include "ops/io/codecs/raster.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {

struct detail::ExrSource {
  Bytes file;
  int part = 0;
  /// Of the pixels that it was decoded to.
  Shape shape;
  std::uint64_t hash = 0;
  /// Whether it has colour under an alpha of 0, which is light that hides nothing, as of a flame.
  bool glows = false;
};

namespace {

/// The library's own stream would copy the file.
class BorrowedStream : public Imf::IStream {
 public:
  explicit BorrowedStream(std::span<const std::byte> bytes) : IStream("the file"), bytes_(bytes) {}

  bool read(char* out, int count) override {
    const auto size = static_cast<std::size_t>(count);
    if (position_ > bytes_.size() || size > bytes_.size() - position_) throw Iex::InputExc("it ends early");
    std::copy_n(reinterpret_cast<const char*>(bytes_.data()) + position_, size, out);
    position_ += size;
    return position_ < bytes_.size();
  }
  std::uint64_t tellg() override { return position_; }
  void seekg(std::uint64_t position) override { position_ = position; }

 private:
  std::span<const std::byte> bytes_;
  std::uint64_t position_ = 0;
};

using ChannelNames = std::vector<std::string>;

/// The file's channels that make grey, RGB or RGBA. Grey with alpha is named as RGBA, by repeating it.
ChannelNames channels_to_read(const Imf::ChannelList& channels) {
  const auto has = [&](const char* name) { return channels.findChannel(name) != nullptr; };
  if (has("R") && has("G") && has("B")) {
    return has("A") ? ChannelNames{"R", "G", "B", "A"} : ChannelNames{"R", "G", "B"};
  }
  ChannelNames others;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
    if (std::string_view(channel.name()) != "A") others.emplace_back(channel.name());
  }
  if (others.size() != 1) {
    fail(ErrorCode::Unsupported, "the EXR image has {} channels but no R, G and B; export one layer as RGB",
         others.size());
  }
  return has("A") ? ChannelNames{others[0], others[0], others[0], "A"} : others;
}

/// The keywords of `Metadata::texts` that EXR has attributes for.
constexpr auto text_attributes =
    std::to_array<std::pair<const char*, const char*>>({{"Copyright", "owner"},
                                                        {"Description", "comments"},
                                                        {"Creation Time", "capDate"},
                                                        {"Make", "cameraMake"},
                                                        {"Model", "cameraModel"}});

std::int64_t width_of(const Imath::Box2i& window) { return std::int64_t{window.max.x} - window.min.x + 1; }
std::int64_t height_of(const Imath::Box2i& window) { return std::int64_t{window.max.y} - window.min.y + 1; }
std::uint64_t hash_of_pixels(const Array& pixels) {
  return XXH3_64bits(pixels.bytes.data(), pixels.bytes.size());
}

Imf::FrameBuffer interleave(const ChannelNames& names, const float* values, const Imath::Box2i& window) {
  Imf::FrameBuffer frame;
  for (std::size_t channel = 0; channel < names.size(); ++channel) {
    frame.insert(names[channel],
                 Imf::Slice::Make(Imf::FLOAT, values + channel, window, names.size() * sizeof(float)));
  }
  return frame;
}

Raster read_data_window(Imf::InputPart& part) {
  const Imath::Box2i window = part.header().dataWindow();
  const ChannelNames names = channels_to_read(part.header().channels());
  Raster raster{width_of(window), height_of(window), static_cast<int>(names.size()), 32};
  raster.samples.resize(raster.row_bytes() * raster.height);
  const std::span values = samples_in<float>(raster.samples);
  part.setFrameBuffer(interleave(names, values.data(), window));
  part.readPixels(window.min.y, window.max.y);
  if (names.size() == 4 && names[0] == names[2]) {
    // Of slices with one name, only the last is filled.
    for (std::size_t i = 0; i < values.size(); i += 4) values[i] = values[i + 1] = values[i + 2];
  }
  return raster;
}

/// What the file does not store is 0.
Raster crop_to_display(Raster stored, const Imath::Box2i& data, const Imath::Box2i& display) {
  if (data == display) return stored;
  Raster shown{width_of(display), height_of(display), stored.channels, 32};
  shown.samples.resize(shown.row_bytes() * shown.height);
  const std::int64_t pixel_bytes = 4 * stored.channels;
  const std::int64_t left = std::max(data.min.x, display.min.x);
  const std::int64_t width = std::min(data.max.x, display.max.x) - left + 1;
  const std::int64_t bottom = std::min(data.max.y, display.max.y);
  for (std::int64_t y = std::max(data.min.y, display.min.y); width > 0 && y <= bottom; ++y) {
    std::copy_n(&stored.samples[((y - data.min.y) * stored.width + left - data.min.x) * pixel_bytes],
                width * pixel_bytes,
                &shown.samples[((y - display.min.y) * shown.width + left - display.min.x) * pixel_bytes]);
  }
  return shown;
}

bool has_glow(std::span<const float> rgba) {
  for (std::size_t i = 0; i < rgba.size(); i += 4) {
    if (!is_divisor(rgba[i + 3]) && (rgba[i] != 0 || rgba[i + 1] != 0 || rgba[i + 2] != 0)) return true;
  }
  return false;
}

Metadata metadata_in(const Imf::Header& header) {
  Metadata found;
  if (Imf::hasXDensity(header)) {
    found.x_dpi = Imf::xDensity(header);
    found.y_dpi = found.x_dpi * header.pixelAspectRatio();
  }
  for (const auto& [keyword, name] : text_attributes) {
    if (const auto* text = header.findTypedAttribute<Imf::StringAttribute>(name))
      found.texts[keyword] = text->value();
  }
  return gather_metadata(std::move(found), {}, 1);
}

/// Whether an attribute of the file that was read goes into the one that is written.
bool is_carried(std::string_view name, KeptMetadata kept) {
  const auto is_any_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (is_any_of({"channels", "chunkCount", "compression", "dataWindow", "displayWindow",
                 "dwaCompressionLevel", "lineOrder", "maxSamplesPerPixel", "tiles", "type", "version",
                 "xDensity"}))
    return false;
  // These say what the values mean, as a profile does.
  if (is_any_of({"adoptedNeutral", "chromaticities", "multiView", "pixelAspectRatio", "whiteLuminance"}))
    return true;
  const bool may_reveal = is_any_of({"altitude", "latitude", "longitude", "preview"}) ||
                          name.find("GPS") != std::string_view::npos ||
                          name.find("gps") != std::string_view::npos;
  return kept == KeptMetadata::All || (kept == KeptMetadata::Usual && !may_reveal);
}

void add_metadata(Imf::Header& header, const Metadata& metadata) {
  if (metadata.x_dpi > 0) {
    Imf::addXDensity(header, static_cast<float>(metadata.x_dpi));
    header.pixelAspectRatio() = static_cast<float>(std::clamp(metadata.y_dpi / metadata.x_dpi, 1e-3, 1e3));
  }
  for (const auto& [keyword, name] : text_attributes) {
    if (metadata.texts.contains(keyword))
      header.insert(name, Imf::StringAttribute(metadata.texts.at(keyword)));
  }
}

Bytes write_exr(const Imf::Header& header, const Imf::FrameBuffer& frame) {
  Imf::StdOSStream stream;
  {
    // Its destructor completes the table of rows.
    Imf::OutputFile file(stream, header);
    file.setFrameBuffer(frame);
    file.writePixels(static_cast<int>(height_of(header.dataWindow())));
  }
  return copy_of(as_view(stream.str()));
}

/// Writes every channel over the whole data window. Floats hold halves exactly.
Bytes write_stored(Imf::Header header, Imf::InputPart& part) {
  const Imath::Box2i window = header.dataWindow() = part.header().dataWindow();
  header.displayWindow() = part.header().displayWindow();
  header.channels() = part.header().channels();
  Imf::FrameBuffer frame;
  std::vector<Bytes> planes;
  for (auto entry = header.channels().begin(); entry != header.channels().end(); ++entry) {
    Imf::Channel& channel = entry.channel();
    if (channel.type == Imf::HALF) channel.type = Imf::FLOAT;
    const std::size_t row_bytes = 4 * (width_of(window) / channel.xSampling);
    const Bytes& plane = planes.emplace_back(row_bytes * (height_of(window) / channel.ySampling));
    frame.insert(entry.name(), Imf::Slice::Make(channel.type, plane.data(), window, 4, row_bytes,
                                                channel.xSampling, channel.ySampling));
  }
  part.setFrameBuffer(frame);
  part.readPixels(window.min.y, window.max.y);
  return write_exr(header, frame);
}

/// The colour under an alpha of 0 is hidden, unless it `glows`.
Bytes write_pixels(Imf::Header header, const Array& pixels, bool glows) {
  std::vector<float> values;
  if (pixels.dtype == DType::Float32) {
    values = pixels.values<float>();
  } else {
    for (const std::byte value : pixels.bytes)
      values.push_back(static_cast<float>(std::to_integer<int>(value)) / 255);
  }
  ChannelNames names = pixels.shape[2] == 1 ? ChannelNames{"Y"} : ChannelNames{"R", "G", "B"};
  if (pixels.shape[2] == 4) {
    names.emplace_back("A");
    for (std::size_t i = 0; i < values.size(); i += 4) {
      const float alpha = values[i + 3];
      for (float& colour : std::span(values).subspan(i, 3))
        colour = is_divisor(alpha) ? colour * alpha : glows ? colour : 0;
    }
  }
  for (const std::string& name : names) header.channels().insert(name, Imf::Channel(Imf::FLOAT));
  return write_exr(header, interleave(names, values.data(), header.dataWindow()));
}

}  // namespace

void check_exr_header(ByteView start, const DecodeOptions& options) try {
  BorrowedStream stream(start);
  int version = static_cast<int>(number_at(start, 4, 4, ByteOrder::Little));
  stream.seekg(8);
  // An empty header follows those of several parts.
  do {
    Imf::Header header;
    header.readFrom(stream, version);
    for (const Imath::Box2i& window : {header.dataWindow(), header.displayWindow()})
      check_pixel_limit(width_of(window), height_of(window), options);
  } while (Imf::isMultiPart(version) && number_at(start, stream.tellg(), 1) != 0);
} catch (const Iex::BaseExc& error) {
  fail_damaged(error.what());
}

Image decode_exr(ByteView file, const DecodeOptions& options) try {
  // Opening the file allocates by its size, so the headers are first read alone.
  check_exr_header(file, options);
  BorrowedStream stream(file);
  Imf::MultiPartInputFile parts(stream);
  const int page = pick_page(parts.parts(), options);
  if (!parts.partComplete(page)) fail_damaged("rows are missing");
  Imf::InputPart part(parts, page);
  const Imf::Header& header = part.header();
  Raster raster = crop_to_display(read_data_window(part), header.dataWindow(), header.displayWindow());
  const bool glows = raster.channels == 4 && has_glow(samples_in<float>(raster.samples));
  if (raster.channels == 4) unpremultiply(raster, 3);
  Image image{
      .pixels = {{raster.height, raster.width, raster.channels}, DType::Float32, std::move(raster.samples)},
      .bits = 32,
      .metadata = metadata_in(header)};
  image.exr_source = std::make_shared<detail::ExrSource>(
      detail::ExrSource{copy_of(file), page, image.pixels.shape, hash_of_pixels(image.pixels), glows});
  return image;
} catch (const Iex::BaseExc& error) {
  fail_damaged(error.what());
}

Bytes encode_exr(const Image& image, KeptMetadata kept) try {
  const Array& pixels = image.pixels;
  Imf::Header header(static_cast<int>(pixels.shape[1]), static_cast<int>(pixels.shape[0]));
  const Metadata metadata = select_metadata(image, kept);
  if (!image.exr_source) {
    add_metadata(header, metadata);
    return write_pixels(header, pixels, false);
  }
  const detail::ExrSource& source = *image.exr_source;
  BorrowedStream stream(source.file);
  Imf::MultiPartInputFile parts(stream);
  Imf::InputPart part(parts, source.part);
  const bool is_unchanged = pixels.shape == source.shape && hash_of_pixels(pixels) == source.hash;
  // What must not stay is never inserted, since `Header::erase` leaks.
  for (auto entry = part.header().begin(); entry != part.header().end(); ++entry) {
    const std::string_view name = entry.name();
    const bool is_replaced = std::ranges::any_of(text_attributes, [&](const auto& text) {
      return text.second == name && metadata.texts.contains(text.first);
    });
    if (is_carried(name, kept) && !is_replaced && (is_unchanged || name != "multiView"))
      header.insert(entry.name(), entry.attribute());
  }
  add_metadata(header, metadata);
  return is_unchanged ? write_stored(header, part) : write_pixels(header, pixels, source.glows);
} catch (const Iex::BaseExc& error) {
  fail(ErrorCode::Unsupported, "cannot encode {} as EXR: {}", image.pixels.shape, error.what());
}

}  // namespace tessera::io
