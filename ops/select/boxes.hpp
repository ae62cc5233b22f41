#pragma once

#include <array>

#include "glsl/value.hpp"

namespace tessera::ops {

/// x1, y1, x2 and y2, as floats.
using BoxCorners = std::array<glsl::Value, 4>;

/// 0 for boxes that share no area.
glsl::Value intersection_over_union(const BoxCorners& a, const BoxCorners& b);

}  // namespace tessera::ops
