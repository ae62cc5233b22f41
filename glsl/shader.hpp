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

/// The vertex shader of every fragment pass: one triangle that covers the viewport, with no attributes. ES
/// wants it in the fragment shader's version.
std::string vertex_source(Dialect dialect, bool has_images);

}  // namespace tessera::glsl
