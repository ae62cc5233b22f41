#include <gif_lib.h>

#include <memory>

#include "ops/io/codecs/vips.hpp"

namespace tessera::io {
namespace {

int read_gif_bytes(GifFileType* gif, GifByteType* out, int count) {
  ByteView& rest = *static_cast<ByteView*>(gif->UserData);
  const ByteView taken = part_of(rest, 0, count);
  std::ranges::copy(taken, reinterpret_cast<std::byte*>(out));
  rest = rest.subspan(taken.size());
  return static_cast<int>(taken.size());
}

[[noreturn]] void fail_in_gif(int error) {
  if (error == D_GIF_ERR_NOT_ENOUGH_MEM) throw std::bad_alloc();
  const char* message = GifErrorString(error);
  fail_damaged(message == nullptr ? "" : message);
}

/// Unpacks every frame, since libvips's decoder leaves the rest of one blank when its data ends early.
std::int64_t count_whole_frames(ByteView rest, const DecodeOptions& options) {
  int error = 0;
  const auto close = [](GifFileType* opened) { DGifCloseFile(opened, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&rest, read_gif_bytes, &error));
  if (!gif) fail_in_gif(error);
  const auto check = [&](int status) {
    if (status != GIF_OK) fail_in_gif(gif->Error);
  };
  std::int64_t frames = 0;
  // Some writers leave out the trailer, and some pad a block with zeros.
  while (!rest.empty()) {
    if (rest[0] == std::byte{}) {
      rest = rest.subspan(1);
      continue;
    }
    GifRecordType type{};
    check(DGifGetRecordType(gif.get(), &type));
    if (type == TERMINATE_RECORD_TYPE) break;
    if (type == EXTENSION_RECORD_TYPE) {
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif.get(), &code, &block));
      while (block != nullptr) check(DGifGetExtensionNext(gif.get(), &block));
      continue;
    }
    check(DGifGetImageHeader(gif.get()));
    const GifImageDesc& frame = gif->Image;
    check_raster_size(frame.Width, frame.Height, options);
    std::vector<GifPixelType> row(frame.Width);
    for (int y = 0; y < frame.Height; ++y) check(DGifGetLine(gif.get(), row.data(), frame.Width));
    ++frames;
  }
  if (frames == 0) fail_damaged("it has no frame");
  return frames;
}

}  // namespace

Raster read_gif(ByteView file, const DecodeOptions& options) {
  return load_raster(file, "gif", options, pick_page(count_whole_frames(file, options), options));
}

}  // namespace tessera::io
