#pragma once

// ONNX's operators that ONNX Runtime's own are built on.

#include "ops/model/operator.hpp"

namespace tessera::models::detail {

Results convolution(const Call& call);
Results gemm(const Call& call);
Results sample_grid(const Call& call);

}  // namespace tessera::models::detail
