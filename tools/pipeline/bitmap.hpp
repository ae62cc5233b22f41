#pragma once

// BMP and PNM pictures. libvips marks its loaders for them as untrusted, so FFmpeg's decoders read them.

#include <cctype>
#include <span>
#include <string_view>

#include <tessera/io.hpp>

namespace tessera::pipeline {

inline bool is_bitmap(std::span<const std::byte> bytes) {
  const std::string_view start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  // A BMP's second header begins with its size, as 32 bits.
  if (start.starts_with("BM"))
    return start.size() >= 18 && start.substr(15, 3) == std::string_view("\0\0\0", 3);
  return start.size() > 2 && start[0] == 'P' && start[1] >= '1' && start[1] <= '7' &&
         std::isspace(static_cast<unsigned char>(start[2])) != 0;
}

/// As `io::decode_image`.
io::Image decode_bitmap(std::span<const std::byte> bytes, const io::DecodeOptions& options);

}  // namespace tessera::pipeline
