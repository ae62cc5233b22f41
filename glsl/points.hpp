#pragma once

#include "glsl/evaluator.hpp"

namespace tessera::glsl {

/// Writes the vertex shader of a kernel that scatters. Each point lands on one texel, and blending adds it.
void write_points(Builder& builder, const Pass& pass, Evaluator& evaluator, Shader& shader);

}  // namespace tessera::glsl
