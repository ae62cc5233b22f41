#pragma once

#include "ops/model/files.hpp"

namespace tessera::models::detail {

/// Constant nodes become constant values, and calls of the model's own functions become their bodies. The
/// nodes are in the file's order.
Graph read_onnx(const Source& source);
/// As `unstable::load_onnx_datum`.
std::optional<std::vector<Array>> read_onnx_datum(const Source& source, const Port& port);

}  // namespace tessera::models::detail
