#include <tessera/dtype.hpp>

#include <array>
#include <bit>
#include <cmath>

namespace tessera {
namespace {

struct Description {
  std::string_view name;
  std::size_t bytes;
};

const Description& describe(DType dtype) {
  static constexpr std::array<Description, 7> table{{{"float32", 4},
                                                     {"float16", 2},
                                                     {"int32", 4},
                                                     {"int64", 8},
                                                     {"uint8", 1},
                                                     {"bool", 1},
                                                     {"complex64", 8}}};
  return table.at(static_cast<std::size_t>(dtype));
}

// As float32 bit patterns.
constexpr std::uint32_t infinity = 0x7F800000;
constexpr std::uint32_t rounds_to_half_infinity = 0x477FF000;
constexpr std::uint32_t least_normal_half = 0x38800000;
constexpr std::uint32_t exponent_rebias = 112U << 23;

}  // namespace

std::string_view to_string(DType dtype) { return describe(dtype).name; }
std::size_t element_bytes(DType dtype) { return describe(dtype).bytes; }

std::uint16_t to_float16_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFF;
  std::uint32_t half = 0;
  if (magnitude > infinity) {
    half = 0x7E00;
  } else if (magnitude >= rounds_to_half_infinity) {
    half = 0x7C00;
  } else if (magnitude < least_normal_half) {
    half = static_cast<std::uint32_t>(std::lrint(std::fabs(value) * 0x1p24F));
  } else {
    half = (magnitude - exponent_rebias + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
  }
  return static_cast<std::uint16_t>(((bits >> 16) & 0x8000) | half);
}

float from_float16_bits(std::uint16_t bits) {
  const std::uint32_t half = bits & 0x7FFFU;
  std::uint32_t magnitude = (half << 13) + exponent_rebias;
  if (half >= 0x7C00) magnitude = infinity | (half << 13);
  if (half < 0x0400) magnitude = std::bit_cast<std::uint32_t>(static_cast<float>(half) * 0x1p-24F);
  return std::bit_cast<float>(((bits & 0x8000U) << 16) | magnitude);
}

}  // namespace tessera
