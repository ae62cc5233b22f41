#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include <tessera/export.hpp>

namespace tessera {

inline constexpr int max_rank = 8;
/// Shaders index with 32-bit integers.
inline constexpr std::int64_t max_elements = (std::int64_t{1} << 31) - 1;

/// One size per axis, outermost first. A plain value for any thread; more than `max_rank` entries throw.
class TESSERA_API Shape {
 public:
  /// The shape of a scalar.
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes);
  explicit Shape(std::span<const std::int64_t> sizes);
  /// `rank` axes of one size.
  static Shape filled(int rank, std::int64_t size);

  [[nodiscard]] int rank() const { return static_cast<int>(rank_); }
  /// The product of the sizes. Throws if one is negative, or all but the zeros multiply past `max_elements`.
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

/// "[2, 3]".
TESSERA_API std::string to_string(const Shape& shape);

}  // namespace tessera
