// Takes the place of writing movies in a build without the `video` feature.

#include "tools/cli/frames.hpp"

namespace tessera::cli {

std::unique_ptr<FrameWriter> write_movie(OutputStream& /*output*/, const std::string& /*format*/,
                                         const FrameReader& /*source*/, const RunOptions& /*options*/,
                                         const Say& /*say*/) {
  fail_without_ffmpeg();
}

}  // namespace tessera::cli
