// Takes the place of reading movies in a build without the `video` feature.

#include "tools/pipeline/paths.hpp"
#include "tools/pipeline/video/frame_reader.hpp"

namespace tessera::pipeline {

bool is_movie_file(const std::string& path) { return is_one_of(extension_of(path), movie_extensions); }

std::unique_ptr<FrameReader> read_movie(const std::string& /*path*/, const VideoOptions& /*options*/) {
  fail_without_ffmpeg();
}

}  // namespace tessera::pipeline
