#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/custom/tokens.hpp"

namespace tessera::ops {

/// A kernel's code for analysis: with its macros applied, without directives, and with an operator such as
/// `+=` as one token. The driver never sees it.
///
/// No #if is decided. All its branches are kept, as `Token::is_conditional`, which needs each to hold whole
/// statements. Gives nothing for that or any other text whose meaning is not plain, or that is very long.
std::optional<std::vector<Token>> expanded_code(std::span<const Token> tokens);

}  // namespace tessera::ops
