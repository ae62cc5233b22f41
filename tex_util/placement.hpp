#pragma once

// From a logical shape to a texture shape.

#include <cstdint>
#include <optional>

#include <tessera/unstable/texture_layout.hpp>

namespace tessera {

using unstable::Encoding;
using unstable::Packing;
using unstable::TextureLayout;

struct TextureLimits {
  std::int64_t size = 0;
  std::int64_t layers = 0;
};

/// A layout with no planes and no size yet.
TextureLayout unplaced_layout(const Shape& shape, Packing packing, Encoding encoding, int channels = 4);

/// The size for a layout's texels. Rows of the texture follow the tensor's last axes where that fits;
/// otherwise the texels are folded into a square, and then spill into layers. Nothing if they do not fit at
/// all.
std::optional<TextureSize> texture_size_for(const TextureLayout& layout, const TextureLimits& limits);

/// The axis from which on the grid runs along x, if those before it run along y. Such a layout needs no
/// division.
std::optional<int> row_axis(const TextureLayout& layout);

/// The layout of the elements of `source` from `first_element` on, taken as `shape`, if its texels are the
/// same.
std::optional<TextureLayout> view_layout(const TextureLayout& source, const Shape& shape,
                                         std::int64_t first_element);

}  // namespace tessera
