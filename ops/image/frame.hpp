#pragma once

#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// A tensor of `shape` that is its second input, except in `box`, where it is the first moved by `shift`.
struct Frame {
  /// The elements from `start` on, `size` along each axis.
  struct Box {
    Shape start;
    Shape size;
  };

  std::string_view name;
  Shape shape;
  Box box;
  Shape shift;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const { return {shape, inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& op) const;
  [[nodiscard]] Placement place(const Signature& op, int input) const;
};

Tensor framed(const Frame& frame, const Tensor& x, float fill);

}  // namespace tessera::ops
