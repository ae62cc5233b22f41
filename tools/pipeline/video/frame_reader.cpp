#include "tools/pipeline/video/frame_reader.hpp"

#include <filesystem>
#include <fstream>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {

FlagGroup video_flags(VideoOptions& options) {
  return {"Video",
          {{"--size", "WxH", "The input is raw frames of this size",
            [&options](const std::string& text) { options.raw_size = parse_size(text); }},
           {"--pixel-format", "rgb24|rgba", "Of raw frames (rgb24)",
            [&options](const std::string& text) {
              options.raw_channels = text == "rgb" ? 3 : 3 + parse_choice(text, "rgb24|rgba");
            }},
           {"--matrix", "IN[,OUT]", "bt601, bt709 or bt2020 (the tag; or bt709 above 1024x576, else bt601)",
            [&options](const std::string& text) {
              const std::vector<std::string> names = split(text, ',');
              if (names.empty() || names.size() > 2) fail_usage("'{}' is not one matrix or two", text);
              options.input_matrix = static_cast<YuvMatrix>(parse_choice(names.front(), matrix_names));
              options.output_matrix = static_cast<YuvMatrix>(parse_choice(names.back(), matrix_names));
            }}}};
}

VideoKind video_kind_of(const std::string& path) {
  std::error_code unreadable;
  if (is_one_of(extension_of(path), movie_extensions) && !std::filesystem::exists(path, unreadable))
    return VideoKind::Movie;
  if (path == "-" || !std::filesystem::is_regular_file(path, unreadable)) return VideoKind::None;
  if (extension_of(path) == "y4m") return VideoKind::Y4m;
  // A long list of pictures is not opened twice.
  if (is_one_of(extension_of(path), input_extensions) || io::is_image_file(path)) return VideoKind::None;
  std::string start(y4m_magic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == y4m_magic ? VideoKind::Y4m : is_movie_file(path) ? VideoKind::Movie : VideoKind::None;
}

void fail_without_ffmpeg() {
  throw Error(ErrorCode::Unsupported,
              "this build takes video only as Y4M or raw frames; install FFmpeg's libraries and build with "
              "-Dvideo=enabled");
}

}  // namespace tessera::pipeline
