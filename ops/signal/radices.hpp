#pragma once

#include <cstdint>
#include <vector>

namespace tessera::ops {

struct RadixLimits {
  std::int64_t usual;
  std::int64_t largest_prime;
  std::int64_t largest_last = 1;  ///< So much may be left for one last step, whatever its factors.
};

/// The radix of each step of a transform. None if a prime factor is too large.
inline std::vector<std::int64_t> factors_of(std::int64_t length, const RadixLimits& limits) {
  std::vector<std::int64_t> radices;
  while (length > limits.largest_last) {
    // The largest usual factor, or else the least prime one.
    std::int64_t radix = 1;
    for (std::int64_t factor = 2; factor <= (radix == 1 ? limits.largest_prime : limits.usual); ++factor) {
      if (length % factor == 0) radix = factor;
    }
    if (radix == 1) return {};
    radices.push_back(radix);
    length /= radix;
  }
  if (length > 1 || radices.empty()) radices.push_back(length);
  return radices;
}

}  // namespace tessera::ops
