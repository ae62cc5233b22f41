#pragma once

#include <vector>

namespace tessera::gl {

/// A `gbm_device` for each GPU that can be opened. Vendors' drivers on boards often have no other way to a
/// display without a window. As their displays do, they last for good.
const std::vector<void*>& gbm_devices();

}  // namespace tessera::gl
