#include "tools/viewer/colours.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::viewer {

const std::array<glm::vec3, 5>& stops(ColourMap map) {
  // Lightness rises along the first two, and falls both ways from the middle of the third.
  static const std::array<std::array<glm::vec3, 5>, 3> maps = {{
      {{{0, 0, 0}, {0.25, 0.25, 0.25}, {0.5, 0.5, 0.5}, {0.75, 0.75, 0.75}, {1, 1, 1}}},
      {{{0.10, 0.07, 0.28}, {0.16, 0.31, 0.55}, {0.15, 0.56, 0.58}, {0.52, 0.77, 0.45}, {0.99, 0.94, 0.55}}},
      {{{0.11, 0.26, 0.62}, {0.47, 0.64, 0.86}, {0.94, 0.94, 0.94}, {0.90, 0.54, 0.46}, {0.64, 0.10, 0.14}}},
  }};
  return maps.at(static_cast<std::size_t>(map));
}

std::optional<Special> Palette::special(double value) const {
  if (std::isnan(value)) return Special::Nan;
  if (std::isinf(value)) return value > 0 ? Special::Infinity : Special::MinusInfinity;
  if (float16_storage && std::abs(value) >= float16_limit) return Special::Float16Limit;
  return std::nullopt;
}

float Palette::in_range(double value) const {
  return static_cast<float>(std::clamp((value - low) / (double{high} - low), 0.0, 1.0));
}

glm::vec3 Palette::colour(double value) const {
  if (const auto kind = special(value)) return special_colours.at(static_cast<std::size_t>(*kind));
  const float along = 4 * in_range(value);
  const int stop = std::min(static_cast<int>(along), 3);
  const auto& colours = stops(map);
  return colours.at(stop) + (colours.at(stop + 1) - colours.at(stop)) * (along - static_cast<float>(stop));
}

}  // namespace tessera::viewer
