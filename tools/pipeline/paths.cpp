#include "tools/pipeline/paths.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {

namespace fs = std::filesystem;

std::string file_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return path != "-" && fs::is_directory(path, unreadable);
}

std::string resolved(const std::string& path) {
  const fs::path absolute = fs::current_path() / path;
  std::error_code unreadable;
  fs::path whole = fs::weakly_canonical(absolute, unreadable);
  if (unreadable) whole = absolute.lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

std::optional<Identity> identity_of(const std::string& path) {
  struct stat status{};
  if (path == "-" || stat(path.c_str(), &status) != 0 || S_ISCHR(status.st_mode)) return {};
  return Identity(status.st_dev, status.st_ino);
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code unreadable;
  if (!fs::exists(a, unreadable)) return resolved(a) == resolved(b);
  return identity_of(a) && identity_of(a) == identity_of(b);
}

void refuse_overwriting(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code unreadable;
  if (output != "-" && fs::is_regular_file(output, unreadable) &&
      std::ranges::count(inputs, identity_of(output), identity_of) > 0) {
    fail_usage("{} is an input, and would be overwritten", output);
  }
}

bool is_one_of(std::string_view format, std::string_view formats) {
  return std::ranges::count(split(formats, '|'), format) > 0;
}

std::string extension_of(std::string_view path) {
  const std::string name = file_name(path);
  const std::size_t dot = name.rfind('.');
  std::string extension = dot == std::string::npos ? "" : name.substr(dot + 1);
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace tessera::pipeline
