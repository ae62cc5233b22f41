#pragma once

/// @file
/// Offers the names of `<tessera/model.hpp>` as `onnx::Model`, `onnx::Network` and so on.

#include <tessera/model.hpp>  // IWYU pragma: export

namespace tessera {

namespace onnx = models;  // NOLINT(misc-unused-alias-decls)

}  // namespace tessera
