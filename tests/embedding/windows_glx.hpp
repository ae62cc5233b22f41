#pragma once

#include "tests/support/windows.hpp"

namespace tessera::testing {

const WindowSystem& glx_windows();

}  // namespace tessera::testing
