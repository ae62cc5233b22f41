#pragma once

// Element types that a model computes in a wider one.
//
// int8, int16 and uint16 are held as int32, and wrap after each node.
//
// float16 is held as float32, so that a square or a sum cannot overflow on its way to the next node. As in
// ONNX Runtime on a CPU, it is rounded at the model's inputs and outputs, and by a cast from another type
// unless all of the cast's readers compute with it. So a cast there and back does round.

#include "ops/onnx/operator.hpp"

namespace tessera::onnx::detail {

/// The type itself if it is one of those, and otherwise `Undefined`.
ElementType if_narrow(ElementType type);
/// float32 for float16, and otherwise the same tensor.
Tensor widened(const Tensor& x);
/// What an operator gave for one of a node's outputs, in the wide type and with a note of the narrow one.
Binding bind_result(const Node& node, const std::vector<Binding>& inputs, std::size_t output,
                    const Tensor& result);

}  // namespace tessera::onnx::detail
