#pragma once

#include "ops/select/survivors.hpp"

namespace tessera::ops {

/// `survivors_of` in one pass, or in a few for each 8,192 boxes. `used` tells where each group's candidates
/// end. Gives no tensor if the device has no work groups, or if the boxes are too many.
Tensor survivors_in_groups(std::string_view op, const DeviceProfile& device, const RankedBoxes& ranked,
                           const Tensor& iou, const Tensor& used, std::int64_t most);

}  // namespace tessera::ops
