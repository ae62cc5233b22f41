#pragma once

#include <string>
#include <string_view>

namespace tessera::glsl {

/// The same shader, with each float literal that a compiler would have to round written as an exact product.
/// Compilers round decimals in their own ways: ANGLE reads the largest float as Inf. Lines keep their
/// numbers.
std::string with_exact_floats(std::string_view source);

}  // namespace tessera::glsl
