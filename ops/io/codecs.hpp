#pragma once

// What the image codecs share.

#include <tessera/io.hpp>

namespace tessera::io {

/// Throws `LimitExceeded` for an image that has more pixels than the options allow.
void check_pixel_limit(std::int64_t width, std::int64_t height, const DecodeOptions& options);

/// The same for the image in a file that begins with `start`. Reads little more than its header.
void check_image_header(const std::string& path, std::span<const std::byte> start,
                        const DecodeOptions& options);

std::string base64(std::span<const std::byte> bytes);

// libvips reads EXR only from a named file, rounds it to float16, and cannot write it.
bool is_exr(std::span<const std::byte> bytes);
void check_exr_header(std::span<const std::byte> start, const DecodeOptions& options);
Image decode_exr(std::span<const std::byte> bytes, const DecodeOptions& options);
Bytes encode_exr(const Array& pixels);

}  // namespace tessera::io
