#pragma once

// `onnx::Model`, `onnx::Network` and the rest are those of <tessera/model.hpp>.

#include <tessera/model.hpp>  // IWYU pragma: export

namespace tessera {

namespace onnx = models;  // NOLINT(misc-unused-alias-decls)

}  // namespace tessera
