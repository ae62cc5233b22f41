#pragma once

// What the rest of the library needs from the image codecs.

#include <tessera/io.hpp>

namespace tessera::io {

/// Throws `LimitExceeded` if the image in a file that begins with `start` is larger than the options allow.
/// Reads little more than its header.
void check_image_header(const std::string& path, std::span<const std::byte> start,
                        const DecodeOptions& options);

std::string base64(std::span<const std::byte> bytes);

}  // namespace tessera::io
