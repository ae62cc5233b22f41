#pragma once

#include <string_view>
#include <vector>

#include "ops/custom/tokens.hpp"

namespace tessera::ops {

/// Makes each round of each loop call `bool @step()` first, and makes the loop end if that is false. Loops
/// are changed where they are written, so also in macros, and every token keeps its line.
void guard_loops(std::vector<Token>& tokens, std::string_view origin);

}  // namespace tessera::ops
