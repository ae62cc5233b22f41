#pragma once

#include "ops/nn/conv_kernel.hpp"

namespace tessera::ops {

/// Checks the arguments of `conv` for an op that is built on it.
Convolution checked_convolution(std::string_view op, const Tensor& x, const Tensor& weights,
                                const ConvOptions& options);

}  // namespace tessera::ops
