#pragma once

// The only place that reads anything into a driver's names.

#include "engine/plan/profile.hpp"

namespace tessera::gl {

struct Driver {
  DeviceClass kind = DeviceClass::Tiled;
  Quirks quirks;
};

/// By the vendor and the renderer. One that is not known has the strictest class and every quirk.
Driver recognise(const DeviceInfo& device);

}  // namespace tessera::gl
