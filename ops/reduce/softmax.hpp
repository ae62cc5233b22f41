#pragma once

#include <string_view>

#include <tessera/tensor.hpp>

namespace tessera::ops {

/// If the tensor is a pending `softmax` along its last axis, that op's input. Otherwise no tensor.
Tensor input_of_last_axis_softmax(const Tensor& x);

/// The softmax along the last axis as a part of another op's definition, which the above does not find.
Tensor softmax_within(std::string_view op, const Tensor& x);

}  // namespace tessera::ops
