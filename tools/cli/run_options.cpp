#include "tools/cli/run_options.hpp"

namespace tessera::cli {

void RunOptions::refuse_flags(std::initializer_list<const char*> flags, std::string_view reason) const {
  for (const char* flag : flags) {
    if (flags_used.contains(flag)) fail_usage("{} {}", flag, reason);
  }
}

std::vector<std::string> RunOptions::other_files() const {
  std::vector<std::string> paths = recipe.files;
  if (!boxes.labels_file.empty()) paths.push_back(boxes.labels_file);
  return paths;
}

void RunOptions::protect(const std::vector<std::string>& files) const {
  refuse_overwriting(out, files);
  refuse_overwriting(report, files);
}

std::string format_of_out(const RunOptions& options) {
  return options.format.empty() ? extension_of(options.out) : options.format;
}

void refuse_mislabelled(const std::string& out, const std::string& format) {
  const auto usual = [](const std::string& spelled) {
    const std::string name = extension_of("." + spelled);
    return name == "json" ? "jsonl" : name == "jpeg" ? "jpg" : name == "tiff" ? "tif" : name;
  };
  const std::string named = usual(extension_of(out));
  const std::string known =
      fmt::format("{}|{}|{}|{}", file_formats, video_formats, input_extensions, movie_extensions);
  if (named != usual(format) && is_one_of(named, known))
    fail_usage("-o {} does not go with the format {}", out, format);
}

}  // namespace tessera::cli
