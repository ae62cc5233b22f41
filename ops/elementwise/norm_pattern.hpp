#pragma once

// The rewrite that finds a layer norm or an RMS norm where it was written out, as older exporters do.

#include <tessera/tensor.hpp>

namespace tessera::ops {

/// `x / deviation`, or `x * factor`, as one norm, or no tensor.
Tensor quotient_as_norm(const Tensor& x, const Tensor& deviation);
Tensor product_as_norm(const Tensor& x, const Tensor& factor);

}  // namespace tessera::ops
