#pragma once

#include <span>

#include "ops/custom/tokens.hpp"

namespace tessera::ops {

/// The most loop steps that the text itself shows `$main` to take, whatever its input. In any doubt it is
/// infinite. docs/kernels.md lists the loops that are understood.
double most_steps(std::span<const Token> tokens);

}  // namespace tessera::ops
