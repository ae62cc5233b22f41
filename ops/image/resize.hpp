#pragma once

#include <tessera/ops/resample.hpp>

namespace tessera::ops {

/// As `resize`. `keeps_aspect` says that the sizes were rounded from one scale for all axes.
Tensor resized(const Tensor& x, const ResizeOptions& options, bool keeps_aspect);

}  // namespace tessera::ops
