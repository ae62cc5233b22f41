#pragma once

#include <string>

#include <tessera/io.hpp>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// Of the files that count as images or arrays, whatever they hold.
inline constexpr std::string_view input_extensions =
    "png|jpg|jpeg|webp|tif|tiff|exr|gif|heic|heif|avif|bmp|pbm|pgm|ppm|pnm|pam|npy";

/// An image or an array in host memory. Belongs to no engine, so any thread can load one.
struct Input {
  /// As the file has them: the pixels of an 8-bit image stay uint8 until they are on the GPU.
  Array values;
  bool picture = false;
  int bits = 8;  ///< As in `io::Image`.
  /// What a result inherits from an image, such as its profile and metadata. It has no pixels.
  io::Image source;
  /// Its file in each folder that the steps take as an operand.
  std::vector<Input> partners;
};

/// `--page`, which writes into `options`. They must outlive it.
Flag page_flag(io::DecodeOptions& options);

/// The contents tell an .npy from an image, whatever the file is called. Errors start with `name`, and a lack
/// of host memory is one.
Input decode_input(std::span<const std::byte> bytes, const std::string& name,
                   const io::DecodeOptions& options = {});
io::Bytes read_input_bytes(const std::string& path, const io::DecodeOptions& options);
Input load_input(const std::string& path, const io::DecodeOptions& options = {});

/// An input's data as steps take it: a picture becomes float in 0..1. The input's own values are not used.
Value to_value(const Tensor& data, const Input& input);
/// Takes the values of the input, and then those of its partners.
std::vector<Tensor> upload(const Engine& engine, Input& input);

}  // namespace tessera::pipeline
