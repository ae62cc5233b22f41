#pragma once

// The bytes of weights in each of ONNX's element types.

#include <string_view>

#include "ops/onnx/graph.hpp"

namespace tessera::onnx::detail {

/// Of one element in a file, for a type that can be loaded.
std::size_t stored_bytes(ElementType type);
/// Throws unless `bytes` is the size of the weight that has this name.
void check_stored_size(std::string_view name, const Shape& shape, ElementType type, std::uint64_t bytes);
Array decode_elements(std::string_view name, const Shape& shape, ElementType type, std::string_view stored);

}  // namespace tessera::onnx::detail
