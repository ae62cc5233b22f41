// Takes the place of the BMP and PNM reader in a build without the `video` feature.

#include "tools/pipeline/bitmap.hpp"

namespace tessera::pipeline {

io::Image decode_bitmap(std::span<const std::byte> /*bytes*/, const io::DecodeOptions& /*options*/) {
  throw Error(ErrorCode::Unsupported,
              "this build cannot read BMP or PNM; install FFmpeg's libraries and build with -Dvideo=enabled");
}

}  // namespace tessera::pipeline
