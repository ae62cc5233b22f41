#include "ops/model/elements.hpp"

#include <array>
#include <bit>

#include "tex_util/elements.hpp"

namespace tessera::models::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "models store their elements little-endian");

constexpr std::int64_t max_sparse_elements = std::int64_t{1} << 26;
/// Below this a constant is more use on the host than small on the GPU.
constexpr std::int64_t least_packed_elements = 128;

struct ElementInfo {
  std::string_view name;
  std::optional<DType> dtype;
  int bits = 0;
};

/// In the order of ONNX's numbers.
constexpr auto element_table = std::to_array<ElementInfo>({
    {"undefined"},
    {"float32", DType::Float32, 32},
    {"uint8", DType::UInt8, 8},
    {"int8", DType::Int32, 8},
    {"uint16", DType::Int32, 16},
    {"int16", DType::Int32, 16},
    {"int32", DType::Int32, 32},
    {"int64", DType::Int64, 64},
    {"string"},
    {"bool", DType::Boolean, 8},
    {"float16", DType::Float16, 16},
    {"float64", DType::Float32, 64},
    {"uint32", DType::Int64, 32},
    {"uint64", DType::Int64, 64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DType::Float32, 16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4", DType::Int32, 4},
    {"int4", DType::Int32, 4},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
});

ElementInfo info(ElementType type) {
  const auto number = static_cast<std::size_t>(type);
  return number < element_table.size() ? element_table[number] : ElementInfo{};
}

/// `element(i)` for each of the shape's.
template <class Held, class Element>
Array array_of(const Shape& shape, const Element& element) {
  Array array = Array::zeros(shape, dtype_of<Held>);
  const auto count = static_cast<std::size_t>(shape.elements());
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number.
  for (std::size_t i = 0; i < count; ++i) store(array.bytes, i, static_cast<Held>(element(i)));
  return array;
}

template <class Stored, class Held>
Array converted(const Shape& shape, const Bytes& stored) {
  return array_of<Held>(shape, [&](std::size_t i) { return load<Stored>(stored, i); });
}

int nibble(const Bytes& stored, std::size_t index, bool is_signed) {
  const int field = std::to_integer<int>(stored[index / 2]) >> (index % 2 * 4) & 15;
  return is_signed && field >= 8 ? field - 16 : field;
}

}  // namespace

std::optional<DType> dtype_for(ElementType type) { return info(type).dtype; }

std::string to_string(ElementType type) {
  const std::string_view name = info(type).name;
  return name.empty() ? fmt::format("number {}", static_cast<int>(type)) : std::string(name);
}

int stored_bits(ElementType type) { return info(type).bits; }

Shape checked_shape(std::string_view name, std::span<const std::int64_t> sizes) {
  if (sizes.size() > max_rank) {
    fail(ErrorCode::LimitExceeded, "the weight '{}' has {} axes, and the limit is {}", name, sizes.size(),
         max_rank);
  }
  const Shape shape(sizes);
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; }))
    fail(ErrorCode::BadFormat, "the weight '{}' has a negative size in its shape {}", name, shape);
  return shape;
}

std::uint64_t stored_size(const Shape& shape, ElementType type) {
  return (static_cast<std::uint64_t>(shape.elements()) * stored_bits(type) + 7) / 8;
}

void check_stored_size(std::string_view name, const Shape& shape, ElementType type, std::uint64_t bytes) {
  if (bytes != stored_size(shape, type)) {
    fail(ErrorCode::BadFormat,
         "the data of the weight '{}' does not match its shape: {} {} takes {} bytes, not {}", name,
         to_string(type), shape, stored_size(shape, type), bytes);
  }
}

Array decode_elements(const Shape& shape, ElementType type, Bytes stored) {
  using enum ElementType;
  switch (type) {
    case Int4:
    case UInt4:
      return array_of<std::int32_t>(shape, [&](std::size_t i) { return nibble(stored, i, type == Int4); });
    case Int8:
      return converted<std::int8_t, std::int32_t>(shape, stored);
    case Int16:
      return converted<std::int16_t, std::int32_t>(shape, stored);
    case UInt16:
      return converted<std::uint16_t, std::int32_t>(shape, stored);
    case UInt32:
      return converted<std::uint32_t, std::int64_t>(shape, stored);
    case Bool:
      return converted<std::uint8_t, bool>(shape, stored);
    case Float64:
      return converted<double, float>(shape, stored);
    case BFloat16:
      return array_of<float>(shape, [&](std::size_t i) {
        return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(stored, i)} << 16);
      });
    default:
      return {shape, *dtype_for(type), std::move(stored)};
  }
}

Value weight_of(const Shape& shape, ElementType type, Bytes stored) {
  using enum ElementType;
  const bool has_nibbles = stored_bits(type) == 4;
  // A list holds zero points or the like.
  if ((type != Int8 && !has_nibbles) || shape.elements() < least_packed_elements || shape.rank() == 1)
    return {.constant = std::make_shared<Array>(decode_elements(shape, type, std::move(stored))),
            .type = type};

  Array bytes{shape, DType::UInt8, std::move(stored)};
  UnpackOptions packing{.bits = 8, .is_signed = type != UInt4};
  if (has_nibbles) {
    // Rows of an odd length share bytes in the file, and get their own here.
    const auto length = static_cast<std::size_t>(shape[-1]);
    packing = {.bits = 4, .is_signed = type == Int4, .size = shape[-1]};
    bytes.shape[-1] = (shape[-1] + 1) / 2;
    if (length % 2 == 1) {
      bytes = array_of<std::uint8_t>(bytes.shape, [&](std::size_t i) {
        const std::size_t column = 2 * i % (length + 1);
        const std::size_t first = 2 * i / (length + 1) * length + column;
        return nibble(bytes.bytes, first, false) +
               (column + 1 < length ? 16 * nibble(bytes.bytes, first + 1, false) : 0);
      });
    }
  }
  return {.constant = std::make_shared<Array>(std::move(bytes)), .type = type, .packing = packing};
}

Value unread_weight(const Shape& shape, ElementType type) {
  return {.constant = std::make_shared<Array>(Array{shape, *dtype_for(type)}), .type = type};
}

void SparseBudget::take(std::string_view name, const Shape& shape) {
  elements_ += shape.elements();
  if (elements_ > max_sparse_elements) {
    fail(ErrorCode::LimitExceeded, "with '{}', which is {}, the sparse weights pass the limit of {} elements",
         name, shape, max_sparse_elements);
  }
}

}  // namespace tessera::models::detail
