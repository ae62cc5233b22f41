#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include <tessera/unstable/output_file.hpp>

#include "tex_util/file_error.hpp"

namespace tessera::unstable {
namespace {

constexpr mode_t permissions = S_IRWXU | S_IRWXG | S_IRWXO;

bool has_name(int descriptor, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

/// Opens an empty file that no other writer holds. Returns -1 on failure.
int open_exclusively(const std::string& path) {
  while (true) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) return -1;
    // Some cluster file systems have no locks; one writer at a time is still safe there.
    flock(descriptor, LOCK_EX);
    // The writer that held the lock may have renamed the file since.
    if (!has_name(descriptor, path)) {
      close(descriptor);
    } else if (ftruncate(descriptor, 0) == 0) {
      return descriptor;
    } else {
      close(descriptor);
      return -1;
    }
  }
}

/// Where the links that `path` names end, even if nothing is there yet. Nothing if one of them stands for an
/// open descriptor, as /dev/stdout does: whoever holds that would never see a file that replaced it.
std::optional<std::string> follow_links(const std::string& path) {
  constexpr int most_links = 40;
  std::filesystem::path target = path;
  std::error_code error;
  for (int links = 0; std::filesystem::is_symlink(target, error); ++links) {
    const std::filesystem::path folder =
        std::filesystem::canonical(std::filesystem::absolute(target).parent_path(), error);
    // Opening a circle of links gives the error for it.
    if (folder.native().starts_with("/proc/") || links == most_links) return std::nullopt;
    target = folder / std::filesystem::read_symlink(target, error);
  }
  return target;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  const std::optional<std::string> target = follow_links(path_);
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (!target || (exists && !S_ISREG(existing.st_mode))) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC | (S_ISREG(existing.st_mode) ? O_APPEND : 0));
  } else if (!exists || faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) == 0) {
    path_ = *target;
    hidden_path_ = hidden_path_for(path_);
    descriptor_ = open_exclusively(hidden_path_);
    // Its owner can always write it, so that the next writer can take over what a killed one left.
    if (exists && descriptor_ >= 0) fchmod(descriptor_, (existing.st_mode & permissions) | S_IWUSR);
  }
  if (descriptor_ < 0) fail_with_errno("write", path_);
}

OutputFile::~OutputFile() {
  if (!hidden_path_.empty()) unlink(hidden_path_.c_str());
  close(descriptor_);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      fail_with_errno("write", path_);
    }
  }
}

void OutputFile::seek(std::int64_t offset) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) fail_with_errno("write", path_);
}

void OutputFile::commit(Durability durability) {
  if (hidden_path_.empty()) return;
  if (struct stat existing{}; stat(path_.c_str(), &existing) == 0)
    fchmod(descriptor_, existing.st_mode & permissions);
  // Without the sync, a power cut could leave the final name on an empty file.
  const bool is_stored = durability == Durability::Cached || fdatasync(descriptor_) == 0;
  if (!is_stored || std::rename(hidden_path_.c_str(), path_.c_str()) != 0) fail_with_errno("write", path_);
  hidden_path_.clear();
  close(std::exchange(descriptor_, -1));
}

}  // namespace tessera::unstable
