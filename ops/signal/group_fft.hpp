#pragma once

#include "ops/signal/signal_view.hpp"
#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// The transform of the parts `x`, divided by the length to this power. A long signal takes two passes and an
/// axis more. Gives nothing if the device has no work groups, or if the length is too long or has a large
/// prime factor.
Tensors transform_in_groups(const DeviceProfile& device, const Tensors& x, const SignalView& view,
                            bool inverse, double power, const KeptPart& kept);

}  // namespace tessera::ops
