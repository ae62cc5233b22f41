#pragma once

// Element types that a model computes in a wider one.
//
// Integers of 4, 8 and 16 bits, but for uint8, are held as int32, and uint32 as int64. They wrap after each
// node. uint64 is held as the int64 of the same bits.
//
// float16 and bfloat16 are held as float32, so that a square or a sum cannot overflow on its way to the next
// node. As in ONNX Runtime on a CPU, they are rounded at the model's inputs and outputs, and by a cast from
// another type unless all of the cast's readers compute with it. So a cast there and back does round.

#include "ops/model/operator.hpp"

namespace tessera::models::detail {

/// The type itself if it is one of those, and otherwise `Undefined`.
ElementType if_narrow(ElementType type);
/// float32 for float16, and otherwise the same tensor.
Tensor widened(const Tensor& x);
/// A float16 tensor for float16, and a float32 one for bfloat16.
Tensor rounded_to(const Tensor& x, ElementType type);
/// Applies an operator. Its results are in the wide types, with a note of the narrow ones.
Bindings apply_in_wide_types(const Call& call);

}  // namespace tessera::models::detail
