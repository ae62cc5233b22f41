#pragma once

#include <cstdint>

#include "tools/cli/receipts.hpp"

namespace tessera::cli {

/// Notes in the output folder which pipeline writes there, and returns that pipeline's hash. With `--resume`,
/// refuses a folder that has the results of another.
std::uint64_t record_pipeline(const RunOptions& options, const Pipeline& steps, const Receipts& receipts);

}  // namespace tessera::cli
