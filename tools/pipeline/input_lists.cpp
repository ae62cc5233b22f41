#include "tools/pipeline/input_lists.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/paths.hpp"
#include "tools/pipeline/stop.hpp"
#include "tools/pipeline/stream.hpp"
#include "tools/pipeline/video/frame_reader.hpp"

namespace tessera::pipeline {
namespace {

namespace fs = std::filesystem;

/// A file that is named as an input counts as one, so that it is reported if it is damaged.
bool looks_like_input(const fs::directory_entry& entry) {
  if (entry.exists() && !entry.is_regular_file()) return false;
  const std::string path = entry.path();
  if (is_one_of(extension_of(path), input_extensions)) return true;
  std::array<char, 8> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return io::is_npy(std::as_bytes(std::span(start))) || io::is_image_file(path);
}

}  // namespace

std::vector<std::string> parse_list(std::string_view text, const std::string& name) {
  std::vector<std::string> paths;
  for (const std::string& line : split(plain_text(text, name), '\n')) {
    const bool quoted =
        line.size() > 2 && (line.starts_with('"') || line.starts_with('\'')) && line.ends_with(line.front());
    if (!line.empty()) paths.push_back(quoted ? line.substr(1, line.size() - 2) : line);
  }
  return paths;
}

std::vector<std::string> read_lines(const std::string& path) {
  InputStream stream(path);
  const io::Bytes bytes = stream.read_all();
  return parse_list({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, stream.name());
}

std::vector<std::string> inputs_in(const std::string& folder, const std::vector<std::string>& left_out) {
  std::vector<std::string> inputs;
  std::string stray;
  std::int64_t strays = 0;
  std::error_code error;
  std::string path = folder;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    check_stop();
    path = entry->path();
    if (file_name(path).starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_symlink() && entry->is_directory()) {
      if (std::ranges::count(left_out, identity_of(path), identity_of) > 0) entry.disable_recursion_pending();
    } else if (looks_like_input(*entry)) {
      inputs.push_back(path);
    } else if (strays++ == 0) {
      stray = path;
    }
  }
  if (error) throw Error(ErrorCode::Io, fmt::format("cannot read {}: {}", path, error.message()));
  std::ranges::sort(inputs);
  if (strays > 0) {
    fmt::print(stderr, "passing over {}{}: not an image or .npy file{}\n", stray,
               strays > 1 ? fmt::format(" and {} more", strays - 1) : "",
               video_kind_of(stray) == VideoKind::None ? "" : "; a video is read when it is named or listed");
  }
  return inputs;
}

}  // namespace tessera::pipeline
