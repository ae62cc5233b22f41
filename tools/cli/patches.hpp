#pragma once

#include <cstdint>

#include "tools/cli/runner.hpp"

namespace tessera::cli {

/// Runs a picture through the steps in overlapping patches that advance by `stride` pixels, or by what the
/// memory budget allows if that is `automatic_patches`. Returns the whole result with its values. Calls GL
/// and blocks.
Result run_in_patches(Runner& runner, const Input& input, std::int64_t stride);

}  // namespace tessera::cli
