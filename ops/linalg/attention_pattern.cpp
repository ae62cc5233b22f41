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

/// Exporters put fewer ops between the product and the softmax.
constexpr int most_ops_between = 6;

/// Queries times keys, plus a bias.
struct Scores {
  Tensor queries;
  Tensor keys;
  Tensor bias;  ///< Or none.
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
  if (!scores || scores->bias) return std::nullopt;
  const Tensor factor = reshape(number, {});
  scores->queries *= divides ? 1 / factor : factor;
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
  const Tensor mask = reshape(broadcast_to((*terms)[1], split.shape()), x.shape());
  scores->bias = scores->bias ? scores->bias + mask : mask;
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
  for (const int side : {0, 1}) {
    if (const Tensors* const terms = inputs_of(x, "multiply")) {
      if (auto scores = scaled_scores((*terms)[side], (*terms)[1 - side], false, ops_left)) return scores;
    }
    const Tensors* const terms = inputs_of(x, "add");
    if (terms == nullptr || (*terms)[side].shape() != x.shape()) continue;
    if (auto scores = scores_in((*terms)[side], ops_left)) {
      scores->bias = scores->bias ? scores->bias + (*terms)[1 - side] : (*terms)[1 - side];
      return scores;
    }
  }
  return std::nullopt;
}

}  // namespace

Tensor as_attention(const Tensor& weights, const Tensor& values) {
  const Tensor logits = input_of_last_axis_softmax(weights);
  if (!logits || values.rank() != logits.rank() || values.dtype() != DType::Float32) return {};
  const std::optional<Scores> scores = scores_in(logits, most_ops_between);
  if (!scores) return {};
  const auto heads_of = [](const Tensor& x) { return sub_shape(x.shape(), 0, x.rank() - 2); };
  if (heads_of(scores->queries) != heads_of(logits) || heads_of(scores->keys) != heads_of(values) ||
      !broadcasts_to(heads_of(values), heads_of(logits)))
    return {};
  return attention_keeping_nan(scores->queries, scores->keys, values, {.bias = scores->bias, .scale = 1});
}

}  // namespace tessera::ops
