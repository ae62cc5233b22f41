#pragma once

// Which elements of the output each invocation computes.

#include "glsl/pass.hpp"

namespace tessera::glsl {

struct Launch {
  Block block;
  /// Whether this invocation's results are wanted at all. Its block can still reach past the output's edge.
  Value stores = true;
  /// Set if the block is one texel, and the invocation's own position is that texel's.
  std::optional<std::array<Value, 3>> texel;
};

/// Declares the work group, if there is one, and fills in the shader's grid and the words that place a slice.
Launch launch(Builder& builder, const Pass& pass, Shader& shader);
/// The same for a schedule that cooperates.
Cooperation::Member launch_cooperating(Builder& builder, const Pass& pass, std::int64_t groups,
                                       Shader& shader);

/// The block of a patch, without what is past the edge for every invocation.
Block block_of(const Patch& patch, const Shape& output);

}  // namespace tessera::glsl
