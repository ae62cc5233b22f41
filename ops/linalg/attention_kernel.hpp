#pragma once

// Attention in one pass, which never stores its scores.

#include <limits>
#include <optional>

#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// Where attention that is written out in plain ops can differ from the op.
struct AttentionForm {
  /// What becomes of a query whose softmax is NaN, because it sees no key or a score is NaN.
  enum class NanRows : std::uint8_t { ZeroIfUnseen, Keep, Zero };

  float masked_score = -std::numeric_limits<float>::infinity();
  NanRows nan_rows = NanRows::ZeroIfUnseen;
};

/// Its inputs are the queries, the keys and the values, and then those that it has of the bias and the mask.
struct AttentionSettings {
  std::int64_t past = 0;
  float scale = 1;
  float softcap = 0;
  bool has_bias = false;
  bool has_mask = false;
  bool causal = false;
  AttentionForm form;
};

/// Nothing if the device or the shapes do not suit it.
std::optional<glsl::Kernel> attention_kernel(const Lowering& op, const AttentionSettings& settings);

}  // namespace tessera::ops
