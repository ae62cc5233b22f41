#pragma once

#include <cstdint>
#include <vector>

#include <tessera/shape.hpp>

#include "glsl/value.hpp"

namespace tessera::glsl {

/// The least and the greatest value of a coordinate.
struct Bounds {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

inline constexpr Bounds any_int{INT32_MIN, INT32_MAX};

/// A position along an axis, kept as a constant plus multiples of shader variables.
///
/// The form is what lets kernels ignore layouts. Elements 2i and 2i + 1 of a packed axis both come out as
/// texel i, with lanes known while the shader is built, so they cost one fetch. Sizes are plain numbers here:
/// whether they become literals or uniforms is decided when the text is written.
class Coord {
 public:
  struct Term {
    int symbol = 0;
    std::int64_t factor = 0;
    bool operator==(const Term&) const = default;
  };

  Coord(std::int64_t constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)
  Coord(Builder* builder, std::vector<Term> terms, std::int64_t constant);

  [[nodiscard]] bool is_constant() const { return terms_.empty(); }
  [[nodiscard]] std::int64_t constant() const { return constant_; }
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  [[nodiscard]] Builder* builder() const { return builder_; }
  [[nodiscard]] Bounds bounds() const;

 private:
  Builder* builder_ = nullptr;
  std::vector<Term> terms_;  // Sorted by symbol.
  std::int64_t constant_ = 0;
};

/// One coordinate for each axis.
using Index = std::vector<Coord>;

Coord operator+(const Coord& a, const Coord& b);
Coord operator-(const Coord& a, const Coord& b);
Coord operator*(const Coord& a, std::int64_t factor);
/// The divisor is positive. For a negative coordinate the result is unspecified, and harmless.
Coord operator/(const Coord& a, std::int64_t divisor);
Coord operator%(const Coord& a, std::int64_t divisor);

/// Constants where the bounds decide.
Value operator<(const Coord& a, const Coord& b);
Value operator>=(const Coord& a, const Coord& b);
Value equal(const Coord& a, const Coord& b);
/// 0 <= a < size.
Value inside(const Coord& a, std::int64_t size);
Value inside(const Index& at, const Shape& shape);

Coord min(const Coord& a, const Coord& b);
Coord max(const Coord& a, const Coord& b);
Coord clamp(const Coord& a, std::int64_t low, std::int64_t high);
Coord choose(const Value& condition, const Coord& if_true, const Coord& if_false);

Value to_value(const Coord& a);
/// An Int as a coordinate. The caller promises the bounds wherever the result matters. Spare invocations
/// fetch whatever lies beside a tensor, so a fetched number that ends a loop must be `any_int`, and then
/// clamped.
Coord to_coord(const Value& integer, Bounds bounds);

/// Below this, multiplying by a float reciprocal divides exactly, and is far cheaper than integer division.
inline constexpr std::int64_t exact_reciprocal_limit = std::int64_t{1} << 21;
Value divide_by_reciprocal(const Value& dividend, std::int64_t divisor);

/// The row-major position of `at`, and its inverse.
Coord flatten(const Index& at, const Shape& shape);
Index unflatten(const Coord& position, const Shape& shape);
/// Where an operand of this shape is read for the output element `at`, by NumPy's broadcasting.
Index broadcast_index(const Index& at, const Shape& operand);

}  // namespace tessera::glsl
