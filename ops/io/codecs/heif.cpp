// HEIF and AVIF.

#include "ops/io/codecs/vips.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

/// The contents of the first box of this type, or nothing.
ByteView find_box(ByteView boxes, std::string_view type) {
  while (boxes.size() >= 8) {
    // A size of 1 stands for one of 64 bits.
    const std::size_t header = number_at(boxes, 0, 4) == 1 ? 16 : 8;
    const std::size_t size = header == 16 ? number_at(boxes, 8, 8) : number_at(boxes, 0, 4);
    if (size < header) break;
    if (as_text(boxes.subspan(4, 4)) == type) return part_of(boxes, header, size - header);
    boxes = part_of(boxes, size);
  }
  return {};
}

/// An animation is a video track, of which libheif sees only the cover picture.
std::int64_t count_track_frames(ByteView box) {
  for (const char* type : {"moov", "trak", "mdia", "minf", "stbl", "stsz"}) box = find_box(box, type);
  return static_cast<std::int64_t>(number_at(box, 8, 4));
}

}  // namespace

Raster read_heif(ByteView file, const DecodeOptions& options) {
  const std::int64_t frames = count_track_frames(file);
  if (frames > 1 && pick_page(frames, options) > 0)
    fail(ErrorCode::Unsupported, "only page 0 of an animated HEIF or AVIF can be read; give it as Y4M video");
  Raster raster = load_raster(file, "heif", options, pick_page(count_pages(file, "heif"), options));
  // The decoder has turned the picture, as the file's own boxes say.
  raster.tags.entries.erase(orientation_tag);
  return raster;
}

}  // namespace tessera::io
