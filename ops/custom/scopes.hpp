#pragma once

#include <vector>

#include "ops/custom/tokens.hpp"

namespace tessera::ops {

/// Marks the names that stand for a parameter or a local variable, and so hide an input that is spelled
/// alike. Macros are not expanded, and the brackets outside them must balance.
void mark_scopes(std::vector<Token>& tokens);

}  // namespace tessera::ops
