#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "tools/viewer/colours.hpp"

namespace tessera::viewer {

/// What the list says of each tensor. The ends include any Inf, and are NaN only if all the values are.
struct Extremes {
  float minimum = 0;
  float maximum = 0;
  std::int64_t nans = 0;

  [[nodiscard]] float magnitude() const { return std::max(std::abs(minimum), std::abs(maximum)); }
  /// The gravest kind among the values, if there is any.
  [[nodiscard]] std::optional<Special> special(bool float16_storage) const {
    if (nans > 0) return Special::Nan;
    return Palette{.float16_storage = float16_storage}.special(maximum >= -minimum ? maximum : minimum);
  }
};

}  // namespace tessera::viewer
