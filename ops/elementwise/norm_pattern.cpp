#include "ops/elementwise/norm_pattern.hpp"

#include <algorithm>

#include <tessera/ops/nn.hpp>

#include "engine/graph/rewrite.hpp"
#include "ops/support/arguments.hpp"

namespace tessera::ops {
namespace {

using graph::inputs_of;
using graph::is_same;
using graph::known_number;

/// Code often takes the mean off twice, once for the variance and once for the result.
bool is_alike(const Tensor& a, const Tensor& b) {
  const Tensors* const ours = inputs_of(a, "subtract");
  const Tensors* const theirs = inputs_of(b, "subtract");
  return is_same(a, b) ||
         (ours != nullptr && theirs != nullptr && std::ranges::equal(*ours, *theirs, is_same));
}

bool is_square_of(const Tensor& square, const Tensor& x) {
  if (const Tensors* const of = inputs_of(square, "square")) return is_alike((*of)[0], x);
  if (const Tensors* const of = inputs_of(square, "multiply"))
    return is_alike((*of)[0], x) && is_alike((*of)[1], x);
  const Tensors* const of = inputs_of(square, "pow");
  return of != nullptr && square.shape() == x.shape() && is_alike((*of)[0], x) && known_number((*of)[1]) == 2;
}

/// `x` over the root of `variance`, which has to be the mean of its square plus a number.
Tensor norm_by(const Tensor& x, const Tensor& variance) {
  const Tensors* const terms = inputs_of(variance, "add");
  const Tensors* const squares = terms != nullptr ? inputs_of((*terms)[0], "mean") : nullptr;
  if (squares == nullptr || x.dtype() != DType::Float32 || !is_square_of((*squares)[0], x)) return {};
  const Shape kept = (*terms)[0].shape();
  const std::optional<float> epsilon = known_number((*terms)[1]);
  if (!epsilon || kept.rank() != x.rank() || variance.shape() != kept) return {};
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (kept[axis] != x.shape()[axis]) axes.push_back(axis);
  }
  const LayerNormOptions options{.axes = axes, .epsilon = *epsilon};
  const Tensors* const parts = inputs_of(x, "subtract");
  const Tensors* const centred = parts != nullptr ? inputs_of((*parts)[1], "mean") : nullptr;
  const bool is_centred = centred != nullptr && is_same((*centred)[0], (*parts)[0]) &&
                          (*parts)[1].shape() == kept && (*parts)[0].dtype() == x.dtype();
  return is_centred ? layer_norm((*parts)[0], options) : rms_norm(x, options);
}

}  // namespace

Tensor quotient_as_norm(const Tensor& x, const Tensor& deviation) {
  const Tensors* const variance = inputs_of(deviation, "sqrt");
  return variance != nullptr ? norm_by(x, (*variance)[0]) : Tensor();
}

Tensor product_as_norm(const Tensor& x, const Tensor& factor) {
  if (const Tensors* const variance = inputs_of(factor, "rsqrt")) return norm_by(x, (*variance)[0]);
  if (const Tensors* const deviation = inputs_of(factor, "reciprocal"))
    return quotient_as_norm(x, (*deviation)[0]);
  const Tensors* const quotient = inputs_of(factor, "divide");
  const bool is_reciprocal =
      quotient != nullptr && factor.shape() == (*quotient)[1].shape() && known_number((*quotient)[0]) == 1;
  return is_reciprocal ? quotient_as_norm(x, (*quotient)[1]) : Tensor();
}

}  // namespace tessera::ops
