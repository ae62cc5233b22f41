// Takes the place of movies in a build without the `video` feature.

#include "tools/cli/frames.hpp"

namespace tessera::cli {
namespace {

[[noreturn]] void fail_without_ffmpeg() {
  throw Error(ErrorCode::Unsupported,
              "this build takes video only as Y4M or raw frames; install FFmpeg's libraries and build with "
              "-Dvideo=enabled");
}

}  // namespace

bool is_movie_file(const std::string& path) { return is_one_of(extension_of(path), movie_extensions); }

std::unique_ptr<FrameReader> read_movie(const std::string& /*path*/, const RunOptions& /*options*/) {
  fail_without_ffmpeg();
}

std::unique_ptr<FrameWriter> write_movie(OutputStream& /*output*/, const std::string& /*format*/,
                                         const FrameReader& /*source*/, const RunOptions& /*options*/,
                                         const Say& /*say*/) {
  fail_without_ffmpeg();
}

}  // namespace tessera::cli
