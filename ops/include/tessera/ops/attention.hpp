#pragma once

// The layers of transformers. They compute in float32, and integers give float32.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <cstdint>
#include <optional>

#include <tessera/ops/operand.hpp>

namespace tessera {

struct AttentionOptions {
  /// Bools that broadcast to the scores, [..., L, S], or none. False hides a key from a query.
  Tensor mask;
  /// Numbers that broadcast to the scores and are added to them, or none. -Inf hides a key.
  Tensor bias;
  /// Hides from query i the keys after number `i + past`.
  bool causal = false;
  std::int64_t past = 0;       ///< How many keys are older than the first query.
  std::optional<float> scale;  ///< Multiplies the products; by default `1 / sqrt(D)`.
  /// Unless it is 0, a score s, with its bias, becomes `softcap * tanh(s / softcap)`. What is hidden stays
  /// so.
  float softcap = 0;
};

/// For each of `queries` [..., L, D], the mean of `values` [..., S, E], weighted by the softmax of its scores
/// against `keys` [..., S, D]. Gives [..., L, E], with zeros for a query that sees no key.
///
/// Along a leading axis, keys and values may have any size that divides that of the queries. Neighbouring
/// queries then share them: of 8 heads of queries and 2 of keys, heads 0 to 3 take the first.
TESSERA_API Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                             const AttentionOptions& options = {});
/// The scores that it takes the softmax of, [..., L, S], with -Inf for hidden keys.
TESSERA_API Tensor attention_scores(const Tensor& queries, const Tensor& keys,
                                    const AttentionOptions& options = {});

struct RotaryOptions {
  /// Pair i is the elements 2i and 2i + 1, and not i and P + i.
  bool interleaved = false;
};
/// Rotates P pairs of elements along the last axis of `x`: (a, b) becomes (a cos - b sin, a sin + b cos).
/// `cosines` and `sines` are [..., P], and their other axes broadcast to those of `x`. Elements past the
/// first 2P stay as they are.
TESSERA_API Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                                    const RotaryOptions& options = {});

}  // namespace tessera
