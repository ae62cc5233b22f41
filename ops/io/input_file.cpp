#include <filesystem>
#include <fstream>

#include <tessera/unstable/files.hpp>

#include "ops/io/codecs.hpp"
#include "ops/io/naming.hpp"

namespace tessera {
namespace {

/// A smaller file takes little time or memory to read whole.
constexpr std::uintmax_t large_file_bytes = 128 << 20;

/// Throws only `LimitExceeded`. Any other fault is left for the decoder to find in the whole file.
void check_header(const std::string& path, const io::DecodeOptions& options) try {
  io::Bytes start(1 << 16);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(start.data()), std::ssize(start));
  if (io::is_npy(start)) {
    io::decode_npy(start);
  } else {
    io::check_image_header(path, start, options);
  }
} catch (const Error& error) {
  if (error.code() == ErrorCode::LimitExceeded) throw;
}

}  // namespace

io::Bytes unstable::read_input_file(const std::string& path, const io::DecodeOptions& options) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) >= large_file_bytes && !error) {
    io::naming_file(path, [&] { check_header(path, options); });
  }
  return read_file(path);
}

}  // namespace tessera
