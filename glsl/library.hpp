#pragma once

#include <string>
#include <string_view>

namespace tessera::glsl {

/// The files of glsl/library, joined by the build. Each paragraph is one function with its comment, and may
/// call those before it.
extern const std::string_view library_text;

/// The paragraphs that `source` calls, directly or not.
std::string library_functions_for(std::string_view source);

}  // namespace tessera::glsl
