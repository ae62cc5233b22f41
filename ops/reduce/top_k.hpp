#pragma once

#include <tessera/tensor.hpp>

namespace tessera::ops {

/// The values of a `top_k` of the whole axis. With no indices to carry, it moves half the memory.
Tensor sorted_values(const Tensor& x, int axis, bool descending);

}  // namespace tessera::ops
