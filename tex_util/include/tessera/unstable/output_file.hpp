#pragma once

/// @file
/// How every file is written. Any thread; blocks on the file system. May change in any release.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <tessera/export.hpp>

namespace tessera::unstable {

/// Whether a write waits for the disk. Use `Cached` only where damage from a power cut would be noticed, and
/// harmless.
enum class Durability { OnDisk, Cached };

/// A file that appears whole, at `commit`, or not at all.
///
/// It is written under a hidden name in the same folder. If the process is killed, the next writer of the
/// path takes over that hidden file. A device or a pipe is written in place.
///
/// A link is followed. A file that is replaced keeps its permissions, and a write-protected one is refused.
/// Throws `DiskFull` when there is no room. On Windows, paths are UTF-8 and must name plain files.
class TESSERA_API OutputFile {
 public:
  /// Waits for any other writer of the same path.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  /// False for a device or a pipe, which is written in place.
  [[nodiscard]] bool can_seek() const { return !hidden_path_.empty(); }
  /// The next write starts so many bytes into the file.
  void seek(std::int64_t offset);
  void commit(Durability durability = Durability::OnDisk);

 private:
  /// The same for every writer of `path`, and short however long the file's name is.
  static std::string hidden_path_for(const std::string& path);

  std::string path_;
  std::string hidden_path_;
  int descriptor_ = -1;
};

/// Writes as `OutputFile` does.
TESSERA_API void write_file(const std::string& path, std::span<const std::byte> bytes,
                            Durability durability = Durability::OnDisk);

}  // namespace tessera::unstable
