#pragma once

#include "ops/select/survivors.hpp"

namespace tessera::ops {

/// Whether one of the device's work groups can take so many boxes, of which it keeps `most` at most.
bool fits_one_group(const DeviceProfile& device, std::int64_t count, std::int64_t most);

/// `survivors_of` in one pass, for boxes that fit. `used` tells where each group's candidates end.
Tensor survivors_in_groups(std::string_view op, const DeviceProfile& device, const RankedBoxes& ranked,
                           const Tensor& iou, const Tensor& used, std::int64_t most);

}  // namespace tessera::ops
