#pragma once

#include "glsl/evaluator.hpp"

namespace tessera::glsl {

/// The end of a pass that scales its result, a float [H, W, 4] picture, into a host's target.
void write_surface(Builder& builder, const Pass& pass, Evaluator& evaluator, Shader& shader);

}  // namespace tessera::glsl
