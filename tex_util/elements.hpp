#pragma once

// Single elements of host memory, whatever its alignment and dtype.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <tessera/dtype.hpp>
#include <tessera/shape.hpp>

namespace tessera {

inline std::uint64_t bytes_of(const Shape& shape, DType dtype) {
  return static_cast<std::uint64_t>(shape.elements()) * element_bytes(dtype);
}

template <class T>
T load(std::span<const std::byte> bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store(std::span<std::byte> bytes, std::size_t index, T value) {
  std::memcpy(bytes.data() + index * sizeof(T), &value, sizeof(T));
}

/// For float32 and float16.
inline float load_real(std::span<const std::byte> bytes, DType dtype, std::size_t index) {
  return dtype == DType::Float16 ? from_float16_bits(load<std::uint16_t>(bytes, index))
                                 : load<float>(bytes, index);
}

inline void store_real(std::span<std::byte> bytes, DType dtype, std::size_t index, float value) {
  if (dtype == DType::Float16) {
    store(bytes, index, to_float16_bits(value));
  } else {
    store(bytes, index, value);
  }
}

/// For the integer dtypes and bool.
inline std::int64_t load_integer(std::span<const std::byte> bytes, DType dtype, std::size_t index) {
  if (dtype == DType::Int64) return load<std::int64_t>(bytes, index);
  if (dtype == DType::Int32) return load<std::int32_t>(bytes, index);
  const auto byte = load<std::uint8_t>(bytes, index);
  return dtype == DType::Boolean && byte != 0 ? 1 : byte;
}

/// Wraps to the dtype's width.
inline void store_integer(std::span<std::byte> bytes, DType dtype, std::size_t index, std::int64_t value) {
  if (dtype == DType::Int64) {
    store(bytes, index, value);
  } else if (dtype == DType::Int32) {
    store(bytes, index, static_cast<std::int32_t>(value));
  } else {
    store(bytes, index, static_cast<std::uint8_t>(value));
  }
}

/// Between two float dtypes, or between two of the integer dtypes and bool.
inline void convert_elements(std::span<const std::byte> from, DType from_dtype, std::span<std::byte> to,
                             DType to_dtype) {
  const std::size_t count = from.size() / element_bytes(from_dtype);
  for (std::size_t i = 0; i < count; ++i) {
    if (is_float(from_dtype)) {
      store_real(to, to_dtype, i, load_real(from, from_dtype, i));
    } else {
      store_integer(to, to_dtype, i, load_integer(from, from_dtype, i));
    }
  }
}

}  // namespace tessera
