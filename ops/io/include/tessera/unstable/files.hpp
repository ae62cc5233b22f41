#pragma once

// Whole files of bytes, as <tessera/io.hpp> reads and writes them, for the tools. Any thread; blocks on the
// file system. May change in any release.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <tessera/io.hpp>

namespace tessera::unstable {

/// A file that appears whole, at `commit`, or not at all. It grows under a hidden name in the same folder; if
/// the process is killed, the next writer of the path takes that over. A device or a pipe is written in
/// place. A link is followed, and a file that is replaced keeps its permissions. One that is write-protected
/// is refused. Throws `DiskFull` when there is no room.
class TESSERA_API OutputFile {
 public:
  /// Waits for any other writer of the same path.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  std::string path_;
  std::string hidden_path_;
  int descriptor_ = -1;
};

/// All of a file, or of a pipe. One that goes on past `most_bytes` throws `LimitExceeded`.
TESSERA_API io::Bytes read_file(const std::string& path, std::size_t most_bytes = SIZE_MAX);
/// The same for an array or an image. A large one whose header passes a limit is refused before it is read.
TESSERA_API io::Bytes read_input_file(const std::string& path, const io::DecodeOptions& options = {});
/// "exr" for an EXR and "tif" for a TIFF of floats, by the header. Nothing for any other file, or on an
/// error.
TESSERA_API std::string float_format_of(const std::string& path, const io::DecodeOptions& options = {});
/// Writes as `OutputFile` does.
TESSERA_API void write_file(const std::string& path, std::span<const std::byte> bytes);

}  // namespace tessera::unstable
