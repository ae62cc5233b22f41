#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "glsl/schedule.hpp"

namespace tessera::glsl {

/// GLSL ES 3.00 or GLSL 330, and for programs with images 3.10 or 430.
enum class Dialect : std::uint8_t { Es, Desktop };

/// The kind of a host's texture. The words of an external one are the floats a to f with which a pixel is
/// sampled at (a column + b row + c, d column + e row + f). Those of the others are the x and y of the first
/// pixel, and 1 or -1 as rows go up or down.
enum class Sampler : std::uint8_t { Plain, Rectangle, External };

/// The text of one program. Its uniforms are `ivec4 words[]` and the samplers `input0`, `input1`..., each on
/// the texture unit of its number. Any of them may be absent. Images have their bindings in the text.
struct ShaderText {
  ShaderStage stage = ShaderStage::Fragment;
  std::string source;
  int samplers = 0;
  bool has_images = false;
  /// See `user_line_stride` in builder.hpp.
  std::vector<std::string> user_origins;
};

/// The other shader of a draw's program, in the same version. Beside a fragment shader, that is one triangle
/// which covers the viewport. Beside a vertex shader, it writes each point's value. Neither has attributes.
std::string companion_source(Dialect dialect, const ShaderText& text);

}  // namespace tessera::glsl
