#include "tools/pipeline/input.hpp"

#include <tessera/ops/image.hpp>
#include <tessera/unstable/files.hpp>

#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {

Input decode_input(std::span<const std::byte> bytes, const std::string& name,
                   const io::DecodeOptions& options) {
  try {
    // By its name, so that an archive is told what is wrong with it.
    if (io::is_npy(bytes) || name.ends_with(".npz")) return {.values = io::decode_npy(bytes)};
    io::Image image = io::decode_image(bytes, options);
    return {std::move(image.pixels), true, image.bits, std::move(image.profile)};
  } catch (const Error& error) {
    throw Error(error.code(), name + ": " + error.what());
  }
}

Input load_input(const std::string& path, const io::DecodeOptions& options) {
  return decode_input(unstable::read_input_file(path, options), path, options);
}

Value to_value(const Tensor& data, bool picture) {
  return {picture && data.dtype() == DType::UInt8 ? from_image(data) : data, picture};
}

Tensor load_tensor(const Engine& engine, const std::string& path) {
  Input input = load_input(path);
  return to_value(engine.tensor(std::move(input.values)), input.picture).tensor.named(file_name(path));
}

}  // namespace tessera::pipeline
