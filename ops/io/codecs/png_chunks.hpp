#pragma once

// A PNG as its list of chunks. libvips decodes the pixels, but knows no animation and no late metadata.

#include "ops/io/codecs/raster.hpp"

namespace tessera::io {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1A\n";

struct PngChunk {
  std::string_view type;
  ByteView data;
  ByteView whole;  ///< With its size, type and checksum.
};

void append_chunk(Bytes& file, std::string_view type, ByteView data);

/// Turns `raster`, which has the still picture of these chunks, into the page that the options pick. The
/// pages of an animation are its frames as they are shown, after any still picture that is not one of them.
void pick_png_frame(Raster& raster, std::span<const PngChunk> chunks, const DecodeOptions& options);

}  // namespace tessera::io
