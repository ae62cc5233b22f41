#pragma once

#include "ops/reduce/merge_sort.hpp"

namespace tessera::ops {

/// One pass of merges, by work groups. Gives nothing if the device has none, or if the runs are too short.
Tensors merge_in_groups(const DeviceProfile& device, const Tensors& parts, const RunMerge& merge);

}  // namespace tessera::ops
