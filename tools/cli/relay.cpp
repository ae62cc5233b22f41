#include "tools/cli/relay.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace tessera::cli {

Relay::Relay(int descriptor) : descriptor_(descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISFIFO(status.st_mode) || pipe2(ends_.data(), O_CLOEXEC) != 0)
    return;
  // The usual 64 KiB cost a hundred context switches for each frame.
  fcntl(descriptor, F_SETPIPE_SZ, 1 << 20);
  fcntl(ends_[0], F_SETPIPE_SZ, 1 << 18);
  capacity_ = static_cast<std::size_t>(fcntl(ends_[0], F_GETPIPE_SZ));
}

Relay::~Relay() {
  if (capacity_ == 0) return;
  for (const int end : ends_) close(end);
}

ssize_t Relay::read(std::span<std::byte> bytes) {
  if (capacity_ == 0) return ::read(descriptor_, bytes.data(), bytes.size());
  const ssize_t count = splice(descriptor_, nullptr, ends_[1], nullptr, std::min(bytes.size(), capacity_), 0);
  return count > 0 ? ::read(ends_[0], bytes.data(), static_cast<std::size_t>(count)) : count;
}

ssize_t Relay::write(std::span<const std::byte> bytes) {
  if (capacity_ == 0) return ::write(descriptor_, bytes.data(), bytes.size());
  if (held_ <= 0) held_ = ::write(ends_[1], bytes.data(), std::min(bytes.size(), capacity_));
  if (held_ <= 0) return held_;
  const ssize_t count = splice(ends_[0], nullptr, descriptor_, nullptr, static_cast<std::size_t>(held_), 0);
  if (count > 0) held_ -= count;
  return count;
}

}  // namespace tessera::cli
