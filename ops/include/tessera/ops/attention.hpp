#pragma once

/// @file
/// The layers of transformers. They compute in float32, and integers give float32.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <optional>

#include <tessera/ops/operand.hpp>

namespace tessera {

struct AttentionOptions {
  /// Optional bools that broadcast to the scores, [..., L, S]. False hides a key from a query.
  Tensor mask;
  /// Optional numbers that broadcast to the scores and are added to them. -Inf hides a key.
  Tensor bias;
  /// Query i sees only the keys up to number `i + past`.
  bool causal = false;
  std::int64_t past = 0;       ///< How many keys are older than the first query.
  std::optional<float> scale;  ///< Multiplies the products; by default `1 / sqrt(D)`.
  /// If this is not 0, each score s becomes `softcap * tanh(s / softcap)`, after its bias is added. Hidden
  /// keys stay hidden.
  float softcap = 0;
};

/// Scaled dot-product attention. `queries` is [..., L, D], `keys` is [..., S, D] and `values` is [..., S, E].
/// The result is [..., L, E], with zeros for a query that sees no key.
///
/// Along a leading axis, the size of keys and values may be any divisor of that of the queries. Neighbouring
/// queries then share them. With 8 heads of queries and 2 of keys, heads 0 to 3 use the first.
TESSERA_API Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                             const AttentionOptions& options = {});
/// The scores that `attention` takes the softmax of, as [..., L, S]. Hidden keys score -Inf.
TESSERA_API Tensor attention_scores(const Tensor& queries, const Tensor& keys,
                                    const AttentionOptions& options = {});

struct RotaryOptions {
  /// Pair i is the elements 2i and 2i + 1. Otherwise it is the elements i and P + i.
  bool interleaved = false;
};
/// Rotates P pairs of elements along the last axis of `x`: (a, b) becomes (a cos - b sin, a sin + b cos).
/// `cosines` and `sines` are [..., P], and their other axes broadcast to those of `x`. Elements past the
/// first 2P stay as they are.
TESSERA_API Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                                    const RotaryOptions& options = {});

}  // namespace tessera
