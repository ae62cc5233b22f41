#pragma once

#include <tessera/tensor.hpp>

namespace tessera::ops {

/// If these are pending slices of one tensor's end and of the rest of it along this axis, as exporters write
/// a roll, the two joined as one move. Otherwise no tensor.
Tensor as_roll(const Tensor& end, const Tensor& rest, int axis);

}  // namespace tessera::ops
