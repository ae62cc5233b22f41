#pragma once

// Moves row-major elements to and from the texels of any layout. Elements are 1, 2, 4 or 8 bytes, and are not
// converted. Texels are `layout.channels` elements each, from texel 0 of the texture on.

#include <cstddef>
#include <span>

#include "tex_util/placement.hpp"

namespace tessera {

/// Whether the elements already are the texels, so that no codec is needed.
bool texels_are_row_major(const TextureLayout& layout);

/// Whether it is three bytes a texel, in order, as video frames and photographs are.
bool is_rgb8(const TextureLayout& layout, std::size_t element_bytes);

/// Padding is written as 0.
void encode_texels(const TextureLayout& layout, std::size_t element_bytes,
                   std::span<const std::byte> elements, std::span<std::byte> texels);
void decode_texels(const TextureLayout& layout, std::size_t element_bytes, std::span<const std::byte> texels,
                   std::span<std::byte> elements);

}  // namespace tessera
