#pragma once

#include "ops/model/files.hpp"

namespace tessera::models::detail {

/// Verifies and decodes a TFLite file. Its nodes are in the file's order.
Graph read_tflite(const Source& source);

/// The builtin and custom operators that it translates, sorted.
std::vector<std::string> tflite_operators();

}  // namespace tessera::models::detail
