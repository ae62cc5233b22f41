#pragma once

// Suppression of many boxes, a span at a time. The survivors of a span first thin out all later boxes.

#include <functional>

#include "ops/select/survivors.hpp"

namespace tessera::ops {

/// Thinning takes a step of a loop for each box of a span.
inline constexpr std::int64_t longest_span = 8192;

/// Gives the survivors of one span, whose first box has this place among all.
using SettleSpan = std::function<Tensor(const RankedBoxes& span, std::int64_t first)>;

/// As `survivors_of`. `used` tells where each group's candidates end.
Tensor survivors_in_spans(std::string_view op, const RankedBoxes& ranked, const Tensor& iou,
                          const Tensor& used, std::int64_t most, std::int64_t span, const SettleSpan& settle);

}  // namespace tessera::ops
