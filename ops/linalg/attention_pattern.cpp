#include "ops/linalg/attention_pattern.hpp"

#include <numeric>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "engine/graph/rewrite.hpp"
#include "ops/reduce/softmax.hpp"
#include "ops/support/arguments.hpp"

namespace tessera::ops {
namespace {

using graph::inputs_of;
using graph::is_same;
using graph::known_number;

/// Exporters put fewer ops between the product and the softmax.
constexpr int most_ops_between = 6;

/// Queries times keys, plus a bias.
struct Scores {
  Tensor queries;
  Tensor keys;
  Tensor bias;  ///< Or none.

  void add(const Tensor& term) { bias = bias ? bias + term : term; }
};

Tensor with_last_axes_swapped(const Tensor& x) {
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.rank() - 2], order[x.rank() - 1]);
  return transpose(x, order);
}

std::optional<Scores> scores_in(const Tensor& x, int ops_left);

/// The scores times a number, or over one.
std::optional<Scores> scaled_scores(const Tensor& x, const Tensor& number, bool divides, int ops_left) {
  if (number.shape().elements() != 1 || number.rank() > x.rank()) return std::nullopt;
  std::optional<Scores> scores = scores_in(x, ops_left);
  if (!scores) return std::nullopt;
  const Tensor factor = divides ? 1 / reshape(number, {}) : reshape(number, {});
  scores->queries *= factor;
  if (scores->bias) scores->bias *= factor;
  return scores;
}

/// Windowed attention splits the batch to add a mask, and joins it again. Here the bias is of the joined
/// shape.
std::optional<Scores> regrouped_scores(const Tensor& x, const Tensor& split, int ops_left) {
  const Tensors* const terms = inputs_of(split, "add");
  const Tensors* const joined = terms != nullptr ? inputs_of((*terms)[0], "reshape") : nullptr;
  if (joined == nullptr || (*joined)[0].shape() != x.shape() || (*terms)[0].shape() != split.shape())
    return std::nullopt;
  std::optional<Scores> scores = scores_in((*joined)[0], ops_left);
  if (!scores) return std::nullopt;
  scores->add(reshape(broadcast_to((*terms)[1], split.shape()), x.shape()));
  return scores;
}

std::optional<Scores> scores_in(const Tensor& x, int ops_left) {
  if (ops_left-- == 0 || x.dtype() != DType::Float32) return std::nullopt;
  if (const auto product = operands_of_matmul(x)) {
    const auto& [a, b, options] = *product;
    if (a.rank() < 2 || a.rank() != b.rank() || options.transpose_a || a.dtype() != x.dtype())
      return std::nullopt;
    return Scores{a, options.transpose_b ? b : with_last_axes_swapped(b)};
  }
  if (const Tensors* const split = inputs_of(x, "reshape")) return regrouped_scores(x, (*split)[0], ops_left);
  if (const Tensors* const terms = inputs_of(x, "divide"))
    return scaled_scores((*terms)[0], (*terms)[1], true, ops_left);
  if (const Tensors* const terms = inputs_of(x, "subtract");
      terms != nullptr && (*terms)[0].shape() == x.shape()) {
    std::optional<Scores> scores = scores_in((*terms)[0], ops_left);
    if (scores) scores->add(-cast((*terms)[1], x.dtype()));
    return scores;
  }
  for (const int side : {0, 1}) {
    if (const Tensors* const terms = inputs_of(x, "multiply")) {
      if (auto scores = scaled_scores((*terms)[side], (*terms)[1 - side], false, ops_left)) return scores;
    }
    const Tensors* const terms = inputs_of(x, "add");
    if (terms == nullptr || (*terms)[side].shape() != x.shape()) continue;
    if (auto scores = scores_in((*terms)[side], ops_left)) {
      scores->add((*terms)[1 - side]);
      return scores;
    }
  }
  return std::nullopt;
}

/// `where(mask, logits, filling)`, or just the logits.
struct MaskedLogits {
  Tensor logits;
  Tensor mask;
  float filling = AttentionForm().masked_score;
};

MaskedLogits unmasked(const Tensor& x) {
  const Tensors* const parts = inputs_of(x, "where");
  if (parts == nullptr) return {x};
  for (const int side : {1, 2}) {
    const std::optional<float> filling = known_number((*parts)[3 - side]);
    if (!filling || (*parts)[side].shape() != x.shape()) continue;
    const Tensor condition = cast((*parts)[0], DType::Boolean);
    return {(*parts)[side], side == 1 ? condition : logical_not(condition), *filling};
  }
  return {x};
}

/// The x of `where(is_nan(x), 0, x)`, which PyTorch exports for rows that see no key. Or none.
Tensor before_zeroing_nan(const Tensor& weights) {
  const Tensors* const parts = inputs_of(weights, "where");
  const Tensors* const tested = parts != nullptr ? inputs_of((*parts)[0], "is_nan") : nullptr;
  const bool zeroes = tested != nullptr && is_same((*tested)[0], (*parts)[2]) &&
                      known_number((*parts)[1]) == 0 && (*parts)[2].shape() == weights.shape();
  return zeroes ? (*parts)[2] : Tensor();
}

}  // namespace

Tensor as_attention(const Tensor& weights, const Tensor& values) {
  const Tensor with_nan = before_zeroing_nan(weights);
  const Tensor masked = input_of_last_axis_softmax(with_nan ? with_nan : weights);
  if (!masked || values.rank() != masked.rank() || values.dtype() != DType::Float32) return {};
  const auto [logits, mask, filling] = unmasked(masked);
  const std::optional<Scores> scores = scores_in(logits, most_ops_between);
  if (!scores) return {};
  const auto heads_of = [](const Tensor& x) { return sub_shape(x.shape(), 0, x.rank() - 2); };
  if (heads_of(scores->queries) != heads_of(logits) || heads_of(scores->keys) != heads_of(values) ||
      !broadcasts_to(heads_of(values), heads_of(logits)))
    return {};
  using enum AttentionForm::NanRows;
  return attention_in_form(scores->queries, scores->keys, values,
                           {.mask = mask, .bias = scores->bias, .scale = 1},
                           {filling, with_nan ? Zero : Keep});
}

}  // namespace tessera::ops
