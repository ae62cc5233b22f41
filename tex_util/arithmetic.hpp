#pragma once

#include <cstdint>

namespace tessera {

/// For a numerator that is not negative and a positive divisor.
constexpr std::int64_t ceil_div(std::int64_t numerator, std::int64_t divisor) {
  return (numerator + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// For a positive divisor.
constexpr std::int64_t floor_div(std::int64_t numerator, std::int64_t divisor) {
  return numerator / divisor - (numerator % divisor < 0 ? 1 : 0);
}

}  // namespace tessera
