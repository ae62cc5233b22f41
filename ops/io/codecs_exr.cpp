#include <IexBaseExc.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>
#include <ImfVersion.h>

#include <algorithm>
#include <vector>

#include "ops/io/codecs.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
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

[[noreturn]] void fail_damaged(const Iex::BaseExc& error) {
  fail(ErrorCode::BadFormat, "the EXR image is truncated or damaged ({})", error.what());
}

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

Imf::FrameBuffer interleave(const ChannelNames& names, const float* values, const Imath::Box2i& window) {
  Imf::FrameBuffer frame;
  for (std::size_t channel = 0; channel < names.size(); ++channel) {
    frame.insert(names[channel],
                 Imf::Slice::Make(Imf::FLOAT, values + channel, window, names.size() * sizeof(float)));
  }
  return frame;
}

}  // namespace

bool is_exr(std::span<const std::byte> bytes) {
  return bytes.size() >= 4 && Imf::isImfMagic(reinterpret_cast<const char*>(bytes.data()));
}

void check_exr_header(std::span<const std::byte> start, const DecodeOptions& options) try {
  BorrowedStream stream(start);
  int version = 0;
  stream.seekg(4);
  stream.read(reinterpret_cast<char*>(&version), sizeof version);
  Imf::Header header;
  header.readFrom(stream, version);
  const Imath::Box2i window = header.dataWindow();
  check_pixel_limit(std::int64_t{window.max.x} - window.min.x + 1,
                    std::int64_t{window.max.y} - window.min.y + 1, options);
} catch (const Iex::BaseExc& error) {
  fail_damaged(error);
}

Image decode_exr(std::span<const std::byte> bytes, const DecodeOptions& options) try {
  // Opening the file allocates by its size, so the header is first read alone.
  check_exr_header(bytes, options);
  BorrowedStream stream(bytes);
  Imf::InputFile file(stream);
  const Imath::Box2i window = file.header().dataWindow();
  if (!file.isComplete()) fail(ErrorCode::BadFormat, "the EXR image is truncated");
  const ChannelNames names = channels_to_read(file.header().channels());
  Array pixels = Array::zeros({window.size().y + 1, window.size().x + 1, std::ssize(names)}, DType::Float32);
  const std::span values(reinterpret_cast<float*>(pixels.bytes.data()), pixels.bytes.size() / sizeof(float));
  file.setFrameBuffer(interleave(names, values.data(), window));
  file.readPixels(window.min.y, window.max.y);
  if (names.size() == 4 && names[0] == names[2]) {
    // Of slices with one name, only the last is filled.
    for (std::size_t i = 0; i < values.size(); i += 4) values[i] = values[i + 1] = values[i + 2];
  }
  return {.pixels = std::move(pixels), .bits = 32};
} catch (const Iex::BaseExc& error) {
  fail_damaged(error);
}

Bytes encode_exr(const Array& pixels) try {
  std::vector<float> values;
  if (pixels.dtype == DType::Float32) {
    values = pixels.values<float>();
  } else {
    for (const std::byte value : pixels.bytes)
      values.push_back(static_cast<float>(std::to_integer<int>(value)) / 255);
  }
  ChannelNames names = pixels.shape[2] == 1 ? ChannelNames{"Y"} : ChannelNames{"R", "G", "B"};
  if (pixels.shape[2] == 4) names.emplace_back("A");
  Imf::Header header(static_cast<int>(pixels.shape[1]), static_cast<int>(pixels.shape[0]));
  for (const std::string& name : names) header.channels().insert(name, Imf::Channel(Imf::FLOAT));

  Imf::StdOSStream stream;
  {
    // Its destructor completes the table of rows.
    Imf::OutputFile file(stream, header);
    file.setFrameBuffer(interleave(names, values.data(), header.dataWindow()));
    file.writePixels(static_cast<int>(pixels.shape[0]));
  }
  const std::string text = stream.str();
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
} catch (const Iex::BaseExc& error) {
  fail(ErrorCode::Unsupported, "cannot encode {} as EXR: {}", pixels.shape, error.what());
}

}  // namespace tessera::io
