#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tessera::viewer {

/// Notices saves by polling paths, which also works for editors that replace a file and on network mounts.
class FileWatch {
 public:
  FileWatch() = default;
  explicit FileWatch(const std::vector<std::string>& paths);

  /// Whether any file has changed, appeared or gone since the last call.
  bool changed();

 private:
  using Stamp = std::array<std::int64_t, 4>;
  static Stamp stamp(const std::string& path);

  std::map<std::string, Stamp> stamps_;
};

}  // namespace tessera::viewer
