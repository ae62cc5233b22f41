#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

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

/// A count of bytes that is about to be allocated or mapped. Throws `std::bad_alloc` if no address space of
/// this program could hold them, as a 32-bit one may not.
inline std::size_t addressable(std::uint64_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  return static_cast<std::size_t>(bytes);
}

}  // namespace tessera
