#include <io.h>
#include <windows.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <system_error>
#include <utility>

#include <tessera/unstable/output_file.hpp>

#include "tex_util/file_error.hpp"

namespace tessera::unstable {
namespace {

using Path = std::filesystem::path;

[[noreturn]] void fail_to_write(const std::string& path) {
  const DWORD error = GetLastError();
  fail(error == ERROR_DISK_FULL ? ErrorCode::DiskFull : ErrorCode::Io, "cannot write {}: {}", path,
       std::system_category().message(static_cast<int>(error)));
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)), hidden_path_(hidden_path_for(path_)) {
  constexpr DWORD pause_ms = 1;
  while (true) {
    // It is shared with no other writer, and can be renamed while it is open.
    HANDLE file = CreateFileW(Path(hidden_path_).c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                              nullptr, CREATE_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
    if (file != INVALID_HANDLE_VALUE) {
      descriptor_ = _open_osfhandle(reinterpret_cast<std::intptr_t>(file), 0);
      return;
    }
    if (GetLastError() != ERROR_SHARING_VIOLATION) fail_to_write(path_);
    Sleep(pause_ms);
  }
}

OutputFile::~OutputFile() {
  if (hidden_path_.empty()) return;
  DeleteFileW(Path(hidden_path_).c_str());
  _close(descriptor_);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const int written = _write(descriptor_, bytes.data(), std::min<std::size_t>(bytes.size(), INT32_MAX));
    if (written < 0) fail_with_errno("write", path_);
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void OutputFile::seek(std::int64_t offset) {
  if (_lseeki64(descriptor_, offset, SEEK_SET) < 0) fail_with_errno("write", path_);
}

void OutputFile::commit(Durability durability) {
  if (hidden_path_.empty()) return;
  if (durability == Durability::OnDisk && _commit(descriptor_) != 0) fail_with_errno("write", path_);
  if (MoveFileExW(Path(hidden_path_).c_str(), Path(path_).c_str(), MOVEFILE_REPLACE_EXISTING) == FALSE)
    fail_to_write(path_);
  hidden_path_.clear();
  _close(std::exchange(descriptor_, -1));
}

}  // namespace tessera::unstable
