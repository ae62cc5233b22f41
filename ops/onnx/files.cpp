#include "ops/onnx/files.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "tex_util/require.hpp"

namespace tessera::onnx::detail {
namespace {

namespace fs = std::filesystem;

bool lies_inside(const fs::path& file, const fs::path& folder) {
  std::error_code error;
  const fs::path relative = file.lexically_relative(fs::canonical(folder, error));
  return !error && !relative.empty() && *relative.begin() != "..";
}

}  // namespace

void refuse_lfs_pointer(std::string_view bytes, std::string_view what) {
  if (bytes.starts_with("version https://git-lfs.")) {
    fail(ErrorCode::BadFormat, "{} is a Git LFS pointer, not the data itself; fetch it with 'git lfs pull'",
         what);
  }
}

void check_file_size(std::uint64_t bytes) {
  if (bytes > max_file_bytes) {
    fail(ErrorCode::LimitExceeded,
         "the file has {} bytes, and ONNX's limit is 2 GiB; export the weights as external data", bytes);
  }
}

std::uint64_t size_of_file(const std::string& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (error) fail(ErrorCode::Io, "cannot read '{}': {}", path, error.message());
  return size;
}

std::string read_bytes(const std::string& path, std::uint64_t offset, std::uint64_t count) {
  const std::uint64_t size = size_of_file(path);
  if (offset > size || count > size - offset) {
    fail(ErrorCode::BadFormat, "'{}' is truncated: it has {} bytes, and {} are needed from byte {} on", path,
         size, count, offset);
  }
  std::string bytes(count, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    fail(ErrorCode::Io, "cannot read '{}': {}", path, std::generic_category().message(errno));
  }
  return bytes;
}

std::string read_start(const std::string& path) {
  return read_bytes(path, 0, std::min<std::uint64_t>(size_of_file(path), 64));
}

std::vector<std::string> folders_of(const std::string& model_path) {
  std::error_code ignored;
  return {fs::absolute(model_path, ignored).parent_path(), fs::canonical(model_path, ignored).parent_path()};
}

std::string external_path(std::string_view name, const std::string& location,
                          const std::vector<std::string>& folders) {
  require(!folders.empty(), "the weight '{}' is in the external file '{}'; give the folder that holds it",
          name, location);
  std::error_code error;
  const fs::path file =
      fs::weakly_canonical(fs::absolute(fs::path(folders.front()) / location, error), error);
  if (error) fail(ErrorCode::Io, "cannot read '{}': {}", location, error.message());
  if (location.find('\0') != std::string::npos ||
      std::ranges::none_of(folders, [&](const std::string& folder) { return lies_inside(file, folder); })) {
    fail(ErrorCode::BadFormat, "the weight '{}' is in the file '{}', which lies outside the model's folder",
         name, location);
  }
  return file;
}

}  // namespace tessera::onnx::detail
