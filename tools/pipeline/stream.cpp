#include "tools/pipeline/stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/stop.hpp"

namespace tessera::pipeline {
namespace {

[[noreturn]] void fail_with_errno(std::string_view verb, std::string_view name) {
  const int number = errno;
  throw Error(number == ENOSPC || number == EDQUOT ? ErrorCode::DiskFull : ErrorCode::Io,
              fmt::format("cannot {} {}: {}", verb, name, std::generic_category().message(number)));
}

/// Waits until the descriptor is ready, and meanwhile notices a stop.
void await(int descriptor, short events) {
  pollfd request{descriptor, events, 0};
  while (poll(&request, 1, 100) <= 0) check_stop();
}

void write_all(int descriptor, std::string_view name, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    await(descriptor, POLLOUT);
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN) {
      // Ctrl-C also ends the reader, and that is no failure of its own.
      check_stop();
      fail_with_errno("write to", name);
    }
  }
}

/// The usual 64 KiB cost a hundred context switches for each frame. Leaves other kinds of file as they are.
void widen_pipe(int descriptor) { fcntl(descriptor, F_SETPIPE_SZ, 1 << 20); }

bool ends_within_a_line(const std::string& path) {
  std::error_code missing;
  if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return false;
  std::ifstream file(path, std::ios::binary);
  return file.seekg(-1, std::ios::end) && file.get() != '\n';
}

}  // namespace

InputStream::InputStream(const std::string& path)
    : name_(path == "-" ? "stdin" : path),
      descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_with_errno("read", name_);
  widen_pipe(descriptor_);
}

InputStream::~InputStream() { close(descriptor_); }

std::string InputStream::peek(std::size_t count) {
  std::string start(count, '\0');
  start.resize(read(std::as_writable_bytes(std::span(start))));
  ahead_.insert(0, start);
  return start;
}

std::size_t InputStream::read_some(std::span<std::byte> bytes) {
  if (!ahead_.empty()) {
    const std::size_t count = std::min(ahead_.size(), bytes.size());
    std::memcpy(bytes.data(), ahead_.data(), count);
    ahead_.erase(0, count);
    return count;
  }
  await(descriptor_, POLLIN);
  const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
  if (count < 0) fail_with_errno("read", name_);
  return static_cast<std::size_t>(count);
}

std::size_t InputStream::read(std::span<std::byte> bytes) {
  std::size_t filled = 0;
  while (filled < bytes.size()) {
    const std::size_t count = read_some(bytes.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string InputStream::read_line(std::size_t most) {
  std::string line;
  std::byte letter{};
  while (line.size() < most && !line.ends_with('\n') && read_some({&letter, 1}) == 1) {
    line += static_cast<char>(letter);
  }
  return line;
}

io::Bytes InputStream::read_all() {
  constexpr std::size_t chunk = 1 << 16;
  io::Bytes bytes;
  for (std::size_t count = chunk; count == chunk;) {
    const std::size_t filled = bytes.size();
    bytes.resize(filled + chunk);
    count = read(std::span(bytes).subspan(filled));
    bytes.resize(filled + count);
  }
  return bytes;
}

void InputStream::seek(std::int64_t offset) {
  ahead_.clear();
  if (lseek(descriptor_, offset, SEEK_SET) < 0) fail_with_errno("seek in", name_);
}

OutputStream::OutputStream(const std::string& path) {
  if (path == "-") {
    widen_pipe(STDOUT_FILENO);
  } else {
    file_.emplace(path);
  }
}

void OutputStream::write(std::span<const std::byte> bytes) {
  if (file_) return file_->write(bytes);
  write_all(STDOUT_FILENO, "stdout", bytes);
}

void OutputStream::commit() {
  if (file_) file_->commit();
}

LogFile::LogFile(const std::string& path)
    : name_(path == "-" ? "stdout" : path),
      descriptor_(path == "-" ? dup(STDOUT_FILENO)
                              : open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_with_errno("write", name_);
  if (ends_within_a_line(path)) add("");
}

LogFile::~LogFile() { close(descriptor_); }

void LogFile::add(const std::string& line) const {
  // One write, so that the lines of several writers do not mix.
  const std::string ended = line + "\n";
  write_all(descriptor_, name_, std::as_bytes(std::span(ended)));
}

void LogFile::sync() const {
  if (fdatasync(descriptor_) != 0) fail_with_errno("write", name_);
}

}  // namespace tessera::pipeline
