#pragma once

/// @file
/// Linear algebra. Dtypes are promoted, and floats accumulate in float32 at every storage precision. Only
/// `matmul` takes complex64.
///
/// @see operand.hpp for the rules that all ops share.

#include <string_view>
#include <vector>

#include <tessera/ops/operand.hpp>

namespace tessera {

struct MatmulOptions {
  bool transpose_a = false;  ///< Swaps the operand's last two axes, at no cost.
  bool transpose_b = false;
};
/// [..., M, K] times [..., K, N]. The leading axes broadcast. A rank-1 operand is a row on the left and a
/// column on the right, and the result lacks that axis.
TESSERA_API Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// NumPy's notation, such as "bij,bjk->bik", with ellipses, repeated letters and implicit outputs. Operands
/// are contracted from left to right.
TESSERA_API Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

/// The determinants of [..., N, N], by elimination with row pivoting. Integers give float32, and N = 0
/// gives 1. The pivots are multiplied in float32, which can overflow before the last is reached.
TESSERA_API Tensor det(const Tensor& x);

}  // namespace tessera
