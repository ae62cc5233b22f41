#pragma once

/// @file
/// The types of elements. The functions here have no state, so any thread can call them.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <tessera/export.hpp>

namespace tessera {

/// The type of a tensor's elements.
enum class DType {
  Float32,
  Float16,  ///< Storage only: arithmetic runs in float32. On the host, 16 bits as IEEE 754 lays them out.
  Int32,    ///< Exact everywhere.
  Int64,
  UInt8,      ///< Arithmetic wraps, as in NumPy.
  Boolean,    ///< On the host, one byte that is 0 or 1. Not `Bool`, which Xlib defines as a macro.
  Complex64,  ///< On the GPU, a pair of float32 tensors.
};

/// NumPy's name, such as "float32". The text lives as long as the library.
TESSERA_API std::string_view to_string(DType dtype);
/// Bytes of one element on the host.
TESSERA_API std::size_t element_bytes(DType dtype);
/// True for float32 and float16, but not for complex64.
constexpr bool is_float(DType dtype) { return dtype == DType::Float32 || dtype == DType::Float16; }
/// True for int32, int64 and uint8, but not for bool.
constexpr bool is_integer(DType dtype) {
  return dtype == DType::Int32 || dtype == DType::Int64 || dtype == DType::UInt8;
}

/// The bits of the float16 nearest to `value`. Ties go to even, and an overflow gives Inf.
TESSERA_API std::uint16_t to_float16_bits(float value);
/// The value of the float16 that has these bits.
TESSERA_API float from_float16_bits(std::uint16_t bits);

/// The dtype whose host elements are `T`: float, int32_t, int64_t, uint8_t, bool or std::complex<float>.
template <class T>
inline constexpr DType dtype_of = [] {
  // <complex> is slow to compile, so the type is recognised by its members.
  static_assert(
      requires(T z) { z.imag(); } && sizeof(T) == 2 * sizeof(float), "no dtype has this element type");
  return DType::Complex64;
}();
template <>
inline constexpr DType dtype_of<float> = DType::Float32;
template <>
inline constexpr DType dtype_of<std::int32_t> = DType::Int32;
template <>
inline constexpr DType dtype_of<std::int64_t> = DType::Int64;
template <>
inline constexpr DType dtype_of<std::uint8_t> = DType::UInt8;
template <>
inline constexpr DType dtype_of<bool> = DType::Boolean;

}  // namespace tessera
