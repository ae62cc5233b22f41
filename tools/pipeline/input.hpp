#pragma once

#include <string>

#include <tessera/io.hpp>

namespace tessera::pipeline {

/// An image or an array in host memory. Belongs to no engine, so any thread can load one.
struct Input {
  /// As the file has them: the pixels of an 8-bit image stay uint8 until they are on the GPU.
  Array values;
  bool picture = false;
  int bits = 8;  ///< With `profile`, as in `io::Image`.
  io::Bytes profile;
};

/// The contents tell an .npy from an image, whatever the file is called.
Input load_input(const std::string& path, const io::DecodeOptions& options = {});

}  // namespace tessera::pipeline
