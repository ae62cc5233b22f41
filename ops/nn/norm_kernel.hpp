#pragma once

// Norms that take their own statistics, in one pass.

#include <optional>

#include "ops/support/arguments.hpp"

namespace tessera::ops {

struct NormSettings {
  AxisSet axes;  ///< Those that the statistics are taken over.
  float epsilon = 0;
  bool is_centred = true;  ///< Otherwise it only divides by the root mean square.
};

/// Gives float32. `quad_axis` is the one along which x is likely to fill its texels. No tensor if the device
/// or the shape does not suit it.
Tensor normalize_in_one_pass(std::string_view op, const DeviceProfile& device, const Tensor& x,
                             const NormSettings& settings, int quad_axis);

}  // namespace tessera::ops
