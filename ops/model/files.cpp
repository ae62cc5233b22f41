#include "ops/model/files.hpp"

#include <algorithm>
#include <filesystem>

#include "tex_util/arithmetic.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace tessera::models::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_resident_bytes = std::size_t{4} << 20;

#ifdef _WIN32
std::shared_ptr<void> map_file(const fs::path& path, std::size_t size, std::error_code& error) {
  HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr);
  HANDLE mapping = file == INVALID_HANDLE_VALUE
                       ? nullptr
                       : CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  void* const start = mapping != nullptr ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : nullptr;
  if (start == nullptr) error.assign(static_cast<int>(GetLastError()), std::system_category());
  if (mapping != nullptr) CloseHandle(mapping);
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
  return error ? nullptr : std::shared_ptr<void>(start, UnmapViewOfFile);
}

void let_pages_go(void* start, std::size_t size) { VirtualUnlock(start, size); }
#else
std::shared_ptr<void> map_file(const fs::path& path, std::size_t size, std::error_code& error) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* const start = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) error.assign(errno, std::generic_category());
  if (file >= 0) close(file);
  return error ? nullptr : std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); });
}

void let_pages_go(void* start, std::size_t size) { madvise(start, size, MADV_DONTNEED); }
#endif

bool lies_inside(const fs::path& file, const fs::path& folder) {
  std::error_code error;
  const fs::path relative = file.lexically_relative(fs::canonical(folder, error));
  return !error && !relative.empty() && *relative.begin() != "..";
}

}  // namespace

FileView FileView::of_path(const std::string& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  FileView view({});
  if (!error && size > 0) view.mapping_ = map_file(path, addressable(size), error);
  if (error) fail(ErrorCode::Io, "cannot read '{}': {}", path, error.message());
  view.bytes_ = {static_cast<const char*>(view.mapping_.get()), addressable(size)};
  return view;
}

Bytes FileView::copy(std::string_view part) const {
  Bytes copied;
  copied.reserve(part.size());
  while (copied.size() < part.size()) {
    const auto piece = std::as_bytes(std::span(part.substr(copied.size(), most_resident_bytes)));
    copied.insert(copied.end(), piece.begin(), piece.end());
    copied_bytes_ += piece.size();
    if (!mapping_ || copied_bytes_ < most_resident_bytes) continue;
    let_pages_go(mapping_.get(), bytes_.size());
    copied_bytes_ = 0;
  }
  return copied;
}

Source Source::of_path(const std::string& path) {
  std::error_code ignored;
  return {FileView::of_path(path),
          {fs::absolute(path, ignored).parent_path().string(),
           fs::canonical(path, ignored).parent_path().string()}};
}

std::string Source::external_path(std::string_view name, std::string_view location) const {
  require(!folders.empty(), "the weight '{}' is in the external file '{}'; give the folder that holds it",
          name, location);
  std::error_code error;
  const fs::path beside = fs::path(folders.front()) / location;
  const fs::path found = fs::exists(beside, error) ? beside : fs::path(folders.back()) / location;
  const fs::path path = fs::weakly_canonical(fs::absolute(found, error), error);
  if (error) fail(ErrorCode::Io, "cannot read '{}': {}", location, error.message());
  if (location.find('\0') != std::string::npos ||
      std::ranges::none_of(folders, [&](const std::string& folder) { return lies_inside(path, folder); })) {
    fail(ErrorCode::BadFormat, "the weight '{}' is in the file '{}', which lies outside the model's folder",
         name, location);
  }
  return path.string();
}

void refuse_lfs_pointer(std::string_view bytes, std::string_view what) {
  if (bytes.starts_with("version https://git-lfs.")) {
    fail(ErrorCode::BadFormat, "{} is a Git LFS pointer, not the data itself; fetch it with 'git lfs pull'",
         what);
  }
}

}  // namespace tessera::models::detail
