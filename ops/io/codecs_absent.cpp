// Takes the place of the codecs in a build without the `images` feature.

#include <tessera/unstable/files.hpp>

#include "ops/io/codecs.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

[[noreturn]] void fail_without_images() {
  fail(
      ErrorCode::Unsupported,
      "this build cannot read or write images; use .npy, or install libvips and build with -Dimages=enabled");
}

}  // namespace

bool is_image_file(const std::string& /*path*/) { return false; }

void check_image_header(const std::string& /*path*/, std::span<const std::byte> /*start*/,
                        const DecodeOptions& /*options*/) {}

Image decode_image(std::span<const std::byte> /*bytes*/, const DecodeOptions& /*options*/) {
  fail_without_images();
}

Bytes encode_image(const Image& /*image*/, std::string_view /*format*/, const EncodeOptions& /*options*/) {
  fail_without_images();
}

std::string base64(std::span<const std::byte> /*bytes*/) { fail_without_images(); }

}  // namespace tessera::io

std::string tessera::unstable::float_format_of(const std::string& /*path*/,
                                               const io::DecodeOptions& /*options*/) {
  return "";
}
