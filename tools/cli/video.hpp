#pragma once

#include "tools/cli/run_options.hpp"
#include "tools/cli/stream.hpp"
#include "tools/cli/y4m.hpp"

namespace tessera::cli {

/// Runs each frame of Y4M or, with `--size`, of raw pixels. Returns the exit status.
int run_video(const RunOptions& options, InputStream& input);

}  // namespace tessera::cli
