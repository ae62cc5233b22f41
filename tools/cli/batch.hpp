#pragma once

#include "tools/cli/run_options.hpp"
#include "tools/pipeline/stream.hpp"

namespace tessera::cli {

/// Runs one file or many, and returns the exit status. `piped` holds the input "-", if there is one.
int run_batch(const RunOptions& options, InputStream* piped);

}  // namespace tessera::cli
