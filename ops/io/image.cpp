#include <tessera/unstable/files.hpp>

#include "ops/io/codecs.hpp"
#include "ops/io/naming.hpp"

namespace tessera::io {

Image read_image(const std::string& path, const DecodeOptions& options) {
  const Bytes bytes = unstable::read_input_file(path, options);
  return naming_file(path, [&] { return decode_image(bytes, options); });
}

void write_image(const std::string& path, const Image& image, const EncodeOptions& options) {
  const std::string extension = path.substr(path.rfind('.') + 1);
  unstable::write_file(path, naming_file(path, [&] { return encode_image(image, extension, options); }));
}

Bytes png_bytes(Array pixels) { return encode_image({.pixels = std::move(pixels)}, "png"); }

std::string data_url(Array pixels) { return "data:image/png;base64," + base64(png_bytes(std::move(pixels))); }

}  // namespace tessera::io
