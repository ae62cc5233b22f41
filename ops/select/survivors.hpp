#pragma once

#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// Groups of boxes, each in the order of falling scores. Boxes of different groups do not meet.
struct RankedBoxes {
  Tensor boxes;       ///< Float32 [groups, count, 4], with the lower corner first.
  Tensor candidates;  ///< Bool [groups, count]: which take part.
  Tensor classes;     ///< One integer, or `count`. A box only suppresses those of its own class.
};

/// Greedy suppression. Tells which boxes are kept, as bool [groups, count], with `most` in a group at most.
Tensor survivors_of(std::string_view op, const RankedBoxes& ranked, const Tensor& iou, std::int64_t most);

}  // namespace tessera::ops
