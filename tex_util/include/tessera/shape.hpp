#pragma once

/// @file
/// The shapes of tensors, and their limits.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include <tessera/export.hpp>

namespace tessera {

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;
/// The most elements that a tensor can have, since shaders index with 32-bit integers.
inline constexpr std::int64_t max_elements = (std::int64_t{1} << 31) - 1;

/// One size for each axis, outermost first. A plain value for any thread. Giving it more than `max_rank`
/// sizes throws.
class TESSERA_API Shape {
 public:
  /// The shape of a scalar.
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes);
  explicit Shape(std::span<const std::int64_t> sizes);
  /// `rank` axes of one size.
  static Shape filled(int rank, std::int64_t size);

  [[nodiscard]] int rank() const { return static_cast<int>(rank_); }
  /// The product of the sizes. Throws if a size is negative, or if the product of the sizes other than 0
  /// passes `max_elements`.
  [[nodiscard]] std::int64_t elements() const;

  /// A negative axis counts from the end. An axis out of range throws.
  std::int64_t operator[](int axis) const { return sizes_[position(axis)]; }
  std::int64_t& operator[](int axis) { return sizes_[position(axis)]; }
  void push_back(std::int64_t size);

  [[nodiscard]] const std::int64_t* begin() const { return sizes_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return sizes_.data() + rank_; }
  bool operator==(const Shape&) const = default;

 private:
  [[nodiscard]] std::size_t position(int axis) const;

  std::array<std::int64_t, max_rank> sizes_{};
  std::int64_t rank_ = 0;
};

/// Formats a shape, as in "[2, 3]".
TESSERA_API std::string to_string(const Shape& shape);

}  // namespace tessera
