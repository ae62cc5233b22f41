#pragma once

#include <cstdint>
#include <span>

#include "ops/custom/tokens.hpp"

namespace tessera::ops {

/// Whether the text itself shows that `$main` takes at most `max_steps` loop steps, whatever its input. In
/// any doubt the answer is no. docs/kernels.md lists the loops that are understood.
bool stays_within_steps(std::span<const Token> tokens, std::int64_t max_steps);

}  // namespace tessera::ops
