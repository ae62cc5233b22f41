#pragma once

#include <glm/ext/vector_int3.hpp>
#include <glm/ext/vector_int4.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include <tessera/unstable/texture_layout.hpp>

namespace tessera::viewer {

/// A channel of a texel: x, y, layer and channel.
using Address = glm::ivec4;

inline constexpr std::string_view channel_letters = "RGBA";

Address address_of(const unstable::TextureLayout& layout, const Shape& index);

/// A layout as a few numbers for each axis, which is how one shader serves all layouts.
struct Addressing {
  struct Axis {
    glm::ivec3 counts{1};   ///< Elements; lanes in a texel; planes that texels are dealt out to.
    glm::ivec3 strides{1};  ///< Texels between groups; layers between planes; channels between lanes.

    /// What a position adds to an element's offset in texels, layers and channels.
    [[nodiscard]] glm::ivec3 offset(int position) const;
  };

  explicit Addressing(const unstable::TextureLayout& layout);

  /// The inverse of `address_of`. Padding has no index.
  [[nodiscard]] std::optional<Shape> index_at(const Address& address) const;

  std::vector<Axis> axes;
  int width = 0;
  int height = 0;
  int folds = 1;  ///< Layers in one plane.
  int first_texel = 0;
};

}  // namespace tessera::viewer
