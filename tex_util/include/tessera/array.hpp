#pragma once

/// @file
/// Arrays in host memory.

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include <tessera/dtype.hpp>
#include <tessera/shape.hpp>

namespace tessera {

/// Row-major values in host memory. A plain value that owns its bytes and belongs to no engine, so any thread
/// can make one. No member calls GL.
struct TESSERA_API Array {
  Shape shape;
  DType dtype = DType::Float32;
  std::vector<std::byte> bytes;

  /// A copy of `values`, which must have as many elements as `shape`.
  template <class T>
  static Array of(const Shape& shape, std::span<const T> values) {
    const auto view = std::as_bytes(values);
    Array array{shape, dtype_of<T>, {view.begin(), view.end()}};
    array.validate();
    return array;
  }
  /// An array that is filled with zeros.
  static Array zeros(const Shape& shape, DType dtype);

  /// Throws unless `bytes` has the length that the shape and dtype call for.
  void validate() const;

  /// Returns the elements as `T`. That is their own type, or a wider one: float for float16, a wider integer,
  /// uint8_t for bool, or double for any real dtype. Any other type throws.
  template <class T>
  [[nodiscard]] std::vector<T> values() const {
    // std::vector<bool> has no bytes to write into.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    std::vector<Stored> result(static_cast<std::size_t>(shape.elements()));
    if constexpr (std::is_same_v<T, double>) {
      widen(result);
    } else {
      widen(dtype_of<T>, std::as_writable_bytes(std::span(result)));
    }
    if constexpr (std::is_same_v<T, bool>) {
      return std::vector<bool>(result.begin(), result.end());
    } else {
      return result;
    }
  }

 private:
  void widen(std::span<double> out) const;
  void widen(DType wider, std::span<std::byte> out) const;
};

}  // namespace tessera
