#pragma once

// Attention in one pass, which never stores its scores.

#include <optional>

#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// Its inputs are the queries, the keys and the values, and then those that it has of the bias and the mask.
struct AttentionSettings {
  std::int64_t past = 0;
  float scale = 1;
  float softcap = 0;
  bool has_bias = false;
  bool has_mask = false;
  bool causal = false;
  /// A query that sees no key gives NaN, as a plain softmax does, and not zeros.
  bool keeps_nan = false;
};

/// Nothing if the device or the shapes do not suit it.
std::optional<glsl::Kernel> attention_kernel(const Lowering& op, const AttentionSettings& settings);

}  // namespace tessera::ops
