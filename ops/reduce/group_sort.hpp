#pragma once

#include "ops/reduce/merge_sort.hpp"

namespace tessera::ops {

/// Pieces of an axis, each of them in order.
struct SortedRuns {
  Tensors parts;         ///< The keys and, once they have moved, any indices.
  std::int64_t run = 1;  ///< The length of all pieces but the last.
};

/// Sorts pieces as long as a work group can hold, in one pass, and keeps at least the lowest k of each. If
/// there is one piece, it keeps just those. Where the device cannot, each key is a run.
SortedRuns sort_in_groups(const DeviceProfile& device, const Tensor& keys, const KeySort& sort);

}  // namespace tessera::ops
