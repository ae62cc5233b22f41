#pragma once

// The rewrite that finds attention where it was written as two products around a softmax.

#include <optional>

#include <tessera/ops/attention.hpp>
#include <tessera/ops/linalg.hpp>

#include "ops/linalg/attention_kernel.hpp"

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

Tensor attention_in_form(const Tensor& queries, const Tensor& keys, const Tensor& values,
                         const AttentionOptions& options, const AttentionForm& form);

}  // namespace tessera::ops
