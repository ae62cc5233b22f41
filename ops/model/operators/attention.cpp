// The operators of transformers.

#include <array>
#include <limits>

#include <tessera/ops/attention.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/model/operator.hpp"

namespace tessera::models::detail {
namespace {

/// [batch, tokens, heads * size] as [batch, tokens, heads, size]. `attribute` has the number of heads.
Tensor split_heads(const Call& call, std::size_t i, std::string_view attribute) {
  const Shape& shape = call[i].shape();
  require(shape.rank() == 3, "input {} is {}, but must have rank 3 or 4", i, shape);
  const std::int64_t heads = call.integer(attribute, 0);
  require(heads > 0 && shape[2] % heads == 0, "{} is {}, which does not divide the last axis of {}",
          attribute, heads, shape);
  return call.reshaped(i, {shape[0], shape[1], heads, shape[2] / heads});
}

/// An input as [batch, heads, tokens, size], after the tokens of the input `past` if there is one.
Tensor by_head(const Call& call, std::size_t i, std::string_view attribute, const Tensor& past = {}) {
  const Tensor own = call[i].rank() == 4 ? call[i] : transpose(split_heads(call, i, attribute), {0, 2, 1, 3});
  return past ? concat({past, own}, 2) : own;
}

/// Adds the node's mask, and the lengths of its padded keys.
void hide_keys(const Call& call, const Shape& keys, AttentionOptions& options) {
  if (call.has(3)) {
    Tensor mask = call[3];
    const bool is_bool = mask.dtype() == DType::Boolean;
    if (!is_bool) mask = cast(mask, DType::Float32);
    if (mask.rank() > 0 && mask.shape()[-1] < keys[2]) {
      // A mask that is too short hides the keys that it lacks.
      std::vector<Padding> padding(static_cast<std::size_t>(mask.rank()));
      padding.back().after = keys[2] - mask.shape()[-1];
      mask =
          pad(mask, padding, {.value = is_bool ? Operand(false) : -std::numeric_limits<float>::infinity()});
    }
    (is_bool ? options.mask : options.bias) = mask;
  }
  if (!call.has(6)) return;
  require(call[6].shape() == Shape{keys[0]}, "nonpad_kv_seqlen is {}, but the keys {} have a batch of {}",
          call[6].shape(), keys, keys[0]);
  const Tensor present = less(arange(call.engine(), 0, keys[2]), call.reshaped(6, {keys[0], 1, 1, 1}));
  options.mask = options.mask ? logical_and(options.mask, present) : present;
}

/// The scores after as many of these steps as the node asks for: masks, the softcap and the softmax.
Tensor scores_at_stage(const Call& call, const Tensor& queries, const Tensor& keys,
                       AttentionOptions options) {
  const std::int64_t steps = call.integer("qk_matmul_output_mode", 0);
  require(steps >= 0 && steps <= 3, "qk_matmul_output_mode is {}, but must be from 0 to 3", steps);
  if (steps < 1) options = {.scale = options.scale};
  if (steps < 2) options.softcap = 0;
  const Tensor scores = attention_scores(queries, keys, options);
  return steps < 3 ? scores
                   : where(equal(scores, -std::numeric_limits<float>::infinity()), 0, softmax(scores));
}

Results attend(const Call& call) {
  require(call.has(4) == call.has(5), "past_key and past_value must be given together");
  const Tensor queries = by_head(call, 0, "q_num_heads");
  const Tensor keys = by_head(call, 1, "kv_num_heads", call.optional(4));
  const Tensor values = by_head(call, 2, "kv_num_heads", call.optional(5));
  AttentionOptions options{.causal = call.flag("is_causal"),
                           .past = call.has(4) ? call[4].shape()[2] : 0,
                           .softcap = call.real("softcap", 0)};
  if (call.has("scale")) options.scale = call.real("scale", 1);
  hide_keys(call, keys.shape(), options);

  Results results{attention(queries, keys, values, options), keys, values};
  if (call[0].rank() == 3) {
    const Shape shape = results[0].shape();
    results[0] = reshape(transpose(results[0], {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
  }
  if (call.node().output(3) != no_value) results.push_back(scores_at_stage(call, queries, keys, options));
  return results;
}

Results rotate_pairs(const Call& call) {
  const bool has_heads = call[0].rank() == 4;
  const Tensor x = has_heads ? call[0] : split_heads(call, 0, "num_heads");
  const std::int64_t asked = call.integer("rotary_embedding_dim", 0);
  const std::int64_t rotated = asked == 0 ? x.shape()[3] : asked;
  const auto for_each_token = [&](std::size_t i) {
    const Tensor table = call.has(3) ? gather(call[i], call[3]) : call[i];
    require(table.rank() == 3 && 2 * table.shape()[2] == rotated,
            "input {} gives angles {}, but they must be [batch, tokens, {} / 2]", i, table.shape(), rotated);
    return unsqueeze(table, {has_heads ? 1 : 2});
  };
  return reshape(
      rotary_embedding(x, for_each_token(1), for_each_token(2), {.interleaved = call.flag("interleaved")}),
      call[0].shape());
}

constexpr auto attention_table = std::to_array<Operator>({
    {"Attention", attend},
    {"RotaryEmbedding", rotate_pairs},
});

}  // namespace

std::span<const Operator> attention_operators() { return attention_table; }

}  // namespace tessera::models::detail
