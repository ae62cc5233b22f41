#pragma once

// The layouts that an engine's options and limits call for.

#include "engine/core.hpp"
#include "engine/node.hpp"

namespace tessera::detail {

/// The packing of results: the user's choice, except that 8-bit pictures are pixels, and that an int64 of two
/// words has a texel to itself.
Packing result_packing(const Core& core, const Node& node);
Encoding encoding_for(const Core& core, const Node& node, bool keeps_float32 = false);

/// Nothing if it does not fit the texture limits.
std::optional<TextureLayout> try_layout(const Core& core, const Shape& shape, Packing packing,
                                        Encoding encoding, const Shape& planes);
TextureLayout layout_for(const Core& core, const Shape& shape, Packing packing, Encoding encoding);
/// The one in which textures are lent.
TextureLayout lent_layout(const Core& core, const Node& node);
/// The one in which plans take tensors and keep state. It is the same, but has room for any int64.
TextureLayout standard_layout(const Core& core, const Node& node);

}  // namespace tessera::detail
