#pragma once

// The ways in which ops move elements. Each row of the op table names its own.

#include <tessera/tensor.hpp>

#include "tools/pipeline/op_arguments.hpp"
#include "tools/pipeline/placement.hpp"

namespace tessera::pipeline {

/// Of an op that has turned `x` into `result` with these arguments.
using PlacementRule = Placement(const Tensor& x, const Shape& result, const OpArguments& arguments);

PlacementRule place_unmoved, place_stretched, place_reshape, place_transpose, place_flip, place_slice,
    place_pad, place_reduce, place_einsum, place_pool, place_conv, place_conv_transpose, place_resize,
    place_letterbox, place_to_image, place_from_image;

}  // namespace tessera::pipeline
