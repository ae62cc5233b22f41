// Animated PNG.

#include <cmath>
#include <limits>
#include <utility>

#include "ops/io/codecs/png_chunks.hpp"
#include "ops/io/codecs/vips.hpp"

namespace tessera::io {
namespace {

/// What becomes of a frame's rectangle before the next one is drawn.
enum class Disposal { Keep, Clear, Restore };

struct PngFrame {
  ByteView control;  ///< The data of its fcTL chunk.
  std::vector<ByteView> packed;

  [[nodiscard]] std::size_t width() const { return number_at(control, 4, 4); }
  [[nodiscard]] std::size_t height() const { return number_at(control, 8, 4); }
  [[nodiscard]] std::size_t left() const { return number_at(control, 12, 4); }
  [[nodiscard]] std::size_t top() const { return number_at(control, 16, 4); }
  [[nodiscard]] Disposal disposal() const { return static_cast<Disposal>(number_at(control, 24, 1)); }
  [[nodiscard]] bool blends() const { return number_at(control, 25, 1) == 1; }
};

/// Decodes it as a still picture with the file's depth and palette.
Raster load_frame(const PngFrame& frame, std::span<const PngChunk> chunks, const DecodeOptions& options) {
  Bytes header = copy_of(part_of(frame.control, 4, 8));
  append(header, part_of(chunks[0].data, 8));
  Bytes file = copy_of(as_view(png_signature));
  append_chunk(file, "IHDR", header);
  for (const PngChunk& chunk : chunks) {
    if (chunk.type == "IDAT") break;
    if (chunk.type == "PLTE" || chunk.type == "tRNS") append(file, chunk.whole);
  }
  for (const ByteView packed : frame.packed) append_chunk(file, "IDAT", packed);
  append_chunk(file, "IEND", {});
  return load_raster(file, "png", options);
}

/// Lays pixels with straight alpha over others.
template <class Sample>
void blend_row(const std::byte* from, std::byte* to, std::size_t width, int channels) {
  constexpr double white = std::numeric_limits<Sample>::max();
  const auto* above = reinterpret_cast<const Sample*>(from);
  auto* below = reinterpret_cast<Sample*>(to);
  const int alpha = channels - 1;
  for (std::size_t x = 0; x < width; ++x, above += channels, below += channels) {
    if (above[alpha] == 0) continue;
    const double shown = below[alpha] * (1 - above[alpha] / white);
    const double total = above[alpha] + shown;
    for (int c = 0; c < alpha; ++c)
      below[c] = static_cast<Sample>(std::lround((1.0 * above[c] * above[alpha] + below[c] * shown) / total));
    below[alpha] = static_cast<Sample>(std::lround(total));
  }
}

/// Leaves the canvas as it is while the last of `frames` is shown.
void play(Raster& canvas, std::span<const PngFrame> frames, std::span<const PngChunk> chunks,
          const DecodeOptions& options) {
  std::ranges::fill(canvas.samples, std::byte{});
  for (const PngFrame& frame : frames) {
    if (std::cmp_greater(frame.left() + frame.width(), canvas.width) ||
        std::cmp_greater(frame.top() + frame.height(), canvas.height))
      fail_damaged("a frame lies outside the picture");
    const Disposal disposal = &frame == &frames.back() ? Disposal::Keep : frame.disposal();
    if (disposal == Disposal::Restore) continue;
    const Raster drawn = load_frame(frame, chunks, options);
    if (drawn.channels != canvas.channels || drawn.bits != canvas.bits)
      fail_damaged("its frames differ in kind");
    for (std::size_t y = 0; y < frame.height(); ++y) {
      const std::byte* from = &drawn.samples[y * drawn.row_bytes()];
      std::byte* to = &canvas.samples[(frame.top() + y) * canvas.row_bytes() +
                                      frame.left() * canvas.channels * canvas.bits / 8];
      if (disposal == Disposal::Clear) {
        std::fill_n(to, drawn.row_bytes(), std::byte{});
      } else if (frame.blends() && canvas.channels % 2 == 0) {
        const auto blend = canvas.bits == 8 ? blend_row<std::uint8_t> : blend_row<std::uint16_t>;
        blend(from, to, frame.width(), canvas.channels);
      } else {
        std::copy_n(from, drawn.row_bytes(), to);
      }
    }
  }
}

}  // namespace

void pick_png_frame(Raster& raster, std::span<const PngChunk> chunks, const DecodeOptions& options) {
  std::size_t declared = 0;
  int stills = 0;
  std::uint64_t sequence = 0;
  std::vector<PngFrame> frames;
  for (const PngChunk& chunk : chunks) {
    if (chunk.type == "acTL") declared = number_at(chunk.data, 0, 4);
    if (declared > 0 && (chunk.type == "fcTL" || chunk.type == "fdAT")) {
      if (number_at(chunk.data, 0, 4) != sequence++) fail_damaged("part of the animation is missing");
      if (chunk.type == "fcTL") frames.push_back({chunk.data});
    }
    if (chunk.type != "IDAT" && chunk.type != "fdAT") continue;
    if (frames.empty()) {
      stills = 1;
    } else {
      frames.back().packed.push_back(part_of(chunk.data, chunk.type == "fdAT" ? 4 : 0));
    }
  }
  if (frames.size() < declared) fail_damaged("frames are missing");
  const int page = pick_page(stills + std::ssize(frames), options);
  if (page > 0) play(raster, std::span(frames).first(page + 1 - stills), chunks, options);
}

}  // namespace tessera::io
