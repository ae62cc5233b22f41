#pragma once

// How values become colours. display.glsl gets these numbers as uniforms.

#include <array>
#include <glm/ext/vector_float3.hpp>
#include <optional>

namespace tessera::viewer {

enum class ColourMap { Grey, Sequential, Diverging };
inline constexpr std::array colour_map_names = {"Grey", "Sequential", "Diverging"};

/// Evenly spaced, from the low end of the range to the high.
const std::array<glm::vec3, 5>& stops(ColourMap map);

/// Values that no colour map covers.
enum class Special { Nan, Infinity, MinusInfinity, Float16Limit };
inline const std::array<glm::vec3, 4> special_colours = {{{1, 0, 1}, {1, 0.5, 0}, {0, 1, 1}, {0, 1, 0}}};
inline constexpr float float16_limit = 65504;

inline const glm::vec3 canvas_colour{0.055, 0.06, 0.075};

inline const glm::vec3 mask_colour{1, 0.15, 0.3};

/// What shows through a picture.
enum class Ground {
  Chequerboard,
  Unknown,  ///< The picture keeps its alpha.
  Masked,   ///< One channel becomes the alpha of `mask_colour`.
};

struct Palette {
  ColourMap map = ColourMap::Grey;
  float low = 0;
  float high = 1;
  bool float16_storage = false;
  float opaque = 1;  ///< The value of alpha that hides all.
  Ground ground = Ground::Chequerboard;

  [[nodiscard]] std::optional<Special> special(double value) const;
  /// 0 at the low end and 1 at the high.
  [[nodiscard]] float in_range(double value) const;
  [[nodiscard]] glm::vec3 colour(double value) const;
  bool operator==(const Palette&) const = default;
};

}  // namespace tessera::viewer
