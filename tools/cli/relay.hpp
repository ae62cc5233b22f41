#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <span>

namespace tessera::cli {

/// Reads or writes a descriptor, at the speed that raw video needs if it is a pipe.
///
/// The kernel locks a pipe while either end copies, so the two ends take turns. Pages pass from one pipe to
/// another with no copy, so by way of a pipe of its own this end copies while the other one does.
class Relay {
 public:
  /// Borrows the descriptor.
  explicit Relay(int descriptor);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  /// As the system's calls. After a short `write`, the next must go on with the rest of the same bytes.
  ssize_t read(std::span<std::byte> bytes);
  ssize_t write(std::span<const std::byte> bytes);

 private:
  int descriptor_;
  std::array<int, 2> ends_{};
  std::size_t capacity_ = 0;  ///< Of its own pipe, or 0 without one.
  ssize_t held_ = 0;          ///< Bytes on their way out.
};

}  // namespace tessera::cli
