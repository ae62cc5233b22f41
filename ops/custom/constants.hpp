#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ops/custom/tokens.hpp"

namespace tessera::ops {

/// The value of `expression`, a part of `code`, if it is plainly a constant of this type: int, uint or float.
/// It may hold literals, `const` variables, brackets and arithmetic. All must be whole numbers so small that
/// every driver computes them exactly. `code` comes from `expanded_code`.
std::optional<std::int64_t> whole_constant(std::span<const Token> code, std::span<const Token> expression,
                                           std::string_view type);

}  // namespace tessera::ops
