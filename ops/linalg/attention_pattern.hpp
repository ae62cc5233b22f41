#pragma once

// The rewrite that finds attention where it was written as two products around a softmax.

#include <optional>

#include <tessera/ops/attention.hpp>
#include <tessera/ops/linalg.hpp>

namespace tessera::ops {

/// The product of `weights` and `values` as one attention op, or no tensor.
Tensor as_attention(const Tensor& weights, const Tensor& values);

// What it needs of matmul.cpp and attention.cpp.

struct MatmulOperands {
  Tensor a;
  Tensor b;
  MatmulOptions options;
};
/// If the tensor is a pending matmul.
std::optional<MatmulOperands> operands_of_matmul(const Tensor& product);

/// As `attention`, but a query that sees no key gives NaN, as it does in a plain softmax.
Tensor attention_keeping_nan(const Tensor& queries, const Tensor& keys, const Tensor& values,
                             const AttentionOptions& options);

}  // namespace tessera::ops
