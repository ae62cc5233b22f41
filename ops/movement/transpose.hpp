#pragma once

#include "ops/support/arguments.hpp"

namespace tessera::ops {

struct Transpose {
  static constexpr std::string_view name = "transpose";
  Shape destinations;  ///< For each axis of the input, the axis of the result that it becomes.

  [[nodiscard]] TensorType infer(const Tensors& inputs) const;
  [[nodiscard]] Lowered lower(const Lowering& op) const;
  [[nodiscard]] Placement place(const Signature& op, int input) const;
  /// Two transposes in a row are one, or none.
  [[nodiscard]] Tensor rewrite(const Tensors& inputs) const;
};

}  // namespace tessera::ops
