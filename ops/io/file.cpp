#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include <tessera/unstable/files.hpp>

#include "tex_util/arithmetic.hpp"
#include "tex_util/file_error.hpp"

namespace tessera::unstable {

io::Bytes read_file(const std::string& path, std::size_t most_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_with_errno("read", path);
  // The extra byte lets the first read meet the end of a regular file.
  io::Bytes bytes(addressable(std::min<std::uint64_t>(status.st_size, most_bytes) + 1));
  std::size_t filled = 0;
  while (true) {
    filled += std::fread(bytes.data() + filled, 1, bytes.size() - filled, file.get());
    if (filled > most_bytes)
      fail(ErrorCode::LimitExceeded, "{} is past the limit of {} bytes", path, most_bytes);
    if (filled < bytes.size()) break;
    bytes.resize(2 * filled);
  }
  if (std::ferror(file.get()) != 0) fail_with_errno("read", path);
  bytes.resize(filled);
  return bytes;
}

}  // namespace tessera::unstable
