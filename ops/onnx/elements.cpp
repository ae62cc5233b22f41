#include "ops/onnx/elements.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace tessera::onnx::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores elements little-endian");

struct ElementInfo {
  std::string_view name;
  std::optional<DType> dtype;
  std::size_t bytes = 0;
};

/// In the order of ONNX's numbers.
constexpr auto element_table = std::to_array<ElementInfo>({
    {"undefined"},
    {"float32", DType::Float32, 4},
    {"uint8", DType::UInt8, 1},
    {"int8", DType::Int32, 1},
    {"uint16", DType::Int32, 2},
    {"int16", DType::Int32, 2},
    {"int32", DType::Int32, 4},
    {"int64", DType::Int64, 8},
    {"string"},
    {"bool", DType::Boolean, 1},
    {"float16", DType::Float16, 2},
    {"float64", DType::Float32, 8},
    {"uint32"},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16"},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
});

ElementInfo info(ElementType type) {
  const auto number = static_cast<std::size_t>(type);
  return number < element_table.size() ? element_table[number] : ElementInfo{};
}

template <class Stored, class Held>
std::vector<std::byte> converted(std::string_view stored) {
  const std::size_t count = stored.size() / sizeof(Stored);
  std::vector<std::byte> bytes(count * sizeof(Held));
  for (std::size_t i = 0; i < count; ++i) {
    Stored element;
    std::memcpy(&element, stored.data() + i * sizeof element, sizeof element);
    const auto held = static_cast<Held>(element);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
    std::memcpy(bytes.data() + i * sizeof held, &held, sizeof held);
  }
  return bytes;
}

std::vector<std::byte> held_bytes(ElementType type, std::string_view stored) {
  switch (type) {
    case ElementType::Int8:
      return converted<std::int8_t, std::int32_t>(stored);
    case ElementType::Int16:
      return converted<std::int16_t, std::int32_t>(stored);
    case ElementType::UInt16:
      return converted<std::uint16_t, std::int32_t>(stored);
    case ElementType::Bool:
      return converted<std::uint8_t, bool>(stored);
    case ElementType::Float64:
      return converted<double, float>(stored);
    default:
      const auto* first = reinterpret_cast<const std::byte*>(stored.data());
      return {first, first + stored.size()};
  }
}

}  // namespace

std::optional<DType> dtype_for(ElementType type) { return info(type).dtype; }

std::string to_string(ElementType type) {
  const std::string_view name = info(type).name;
  return name.empty() ? fmt::format("number {}", static_cast<int>(type)) : std::string(name);
}

std::size_t stored_bytes(ElementType type) { return info(type).bytes; }

void check_stored_size(std::string_view name, const Shape& shape, ElementType type, std::uint64_t bytes) {
  const std::uint64_t needed = static_cast<std::uint64_t>(shape.elements()) * stored_bytes(type);
  if (bytes != needed) {
    fail(ErrorCode::BadFormat,
         "the data of the weight '{}' does not match its shape: {} {} takes {} bytes, not {}", name,
         to_string(type), shape, needed, bytes);
  }
}

Array decode_elements(std::string_view name, const Shape& shape, ElementType type, std::string_view stored) {
  check_stored_size(name, shape, type, stored.size());
  return {shape, *dtype_for(type), held_bytes(type, stored)};
}

}  // namespace tessera::onnx::detail
