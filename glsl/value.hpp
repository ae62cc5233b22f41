#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <tessera/dtype.hpp>

namespace tessera::glsl {

class Builder;

/// A Long is an int64. A shader holds it as a uvec2, with the low word first.
enum class Type : std::uint8_t { Float, Int, Bool, Long };

/// How a shader holds the elements of a real dtype.
Type type_of(DType dtype);
std::string_view type_name(Type type);
/// The 32-bit words that one value takes.
inline int word_count(Type type) { return type == Type::Long ? 2 : 1; }

/// A scalar in a kernel: a constant, or a variable of the shader being built.
///
/// Operations on constants give constants. A kernel that is handed nothing but constants therefore computes
/// its result, which is how the same kernel runs on the host. A constant Int has 64 bits until it is
/// narrowed.
class Value {
 public:
  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): kernels mix values and literals.
  Value(float real) : real_(real) {}
  Value(double real) : real_(static_cast<float>(real)) {}
  Value(int integer) : type_(Type::Int), integer_(integer) {}
  Value(std::int64_t integer) : type_(Type::Int), integer_(integer) {}
  Value(bool truth) : type_(Type::Bool), integer_(truth ? 1 : 0) {}
  // NOLINTEND(google-explicit-constructor)
  Value(Builder& builder, Type type, int symbol) : builder_(&builder), type_(type), integer_(symbol) {}
  /// A constant Int or Long.
  Value(Type type, std::int64_t integer) : type_(type), integer_(integer) {}

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] bool is_constant() const { return builder_ == nullptr; }

  /// Of a constant, whatever its type.
  [[nodiscard]] float real() const { return type_ == Type::Float ? real_ : static_cast<float>(integer_); }
  /// Of a constant that is not a Float.
  [[nodiscard]] std::int64_t integer() const { return integer_; }

  /// Of a variable.
  [[nodiscard]] Builder* builder() const { return builder_; }
  [[nodiscard]] int symbol() const { return static_cast<int>(integer_); }

 private:
  Builder* builder_ = nullptr;
  Type type_ = Type::Float;
  float real_ = 0;
  std::int64_t integer_ = 0;
};

using Values = std::vector<Value>;

/// The GLSL expression `pattern`, with "{0}", "{1}"... standing for the arguments, of which one at least is
/// not a constant. Functions of glsl/library that it names are added to the shader.
Value expression(Type result, std::string_view pattern, std::span<const Value> arguments);

/// A function of floats: `pattern` in a shader, `host` on constants. Arguments are converted.
Value call(std::string_view pattern, double (*host)(double), const Value& x);
Value call(std::string_view pattern, double (*host)(double, double), const Value& x, const Value& y);
/// The same for integers, with `long_pattern` where either is a Long.
Value call_integer(std::string_view pattern, std::string_view long_pattern,
                   std::int64_t (*host)(std::int64_t, std::int64_t), const Value& x, const Value& y);

/// As a C cast, but defined everywhere: floats truncate and saturate, NaN is 0, and a Long wraps to an Int.
Value convert(const Value& x, Type type);
/// Converts, and then rounds to float16 or wraps to 8 or 32 bits, as an element of `dtype` must be.
Value narrow(const Value& x, DType dtype);

/// `b`, hidden if it is the same float as `a`. Drivers fold x - x to 0 and x / x to 1, which loses NaN.
Value told_apart(const Value& a, const Value& b);

// Operands of two types are converted to the wider: Bool, Int, Long and then Float.
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
/// Always divides floats.
Value operator/(const Value& a, const Value& b);
Value operator-(const Value& x);
/// a * b + c.
Value multiply_add(const Value& a, const Value& b, const Value& c);

Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
Value operator>(const Value& a, const Value& b);
Value operator>=(const Value& a, const Value& b);
Value equal(const Value& a, const Value& b);
Value operator&&(const Value& a, const Value& b);
Value operator||(const Value& a, const Value& b);
Value operator!(const Value& x);
/// Nothing of the value that is not chosen reaches the result, not even NaN.
Value select(const Value& condition, const Value& if_true, const Value& if_false);

/// By its bits, since drivers assume that NaN does not occur.
Value is_nan(const Value& x);
/// These three pass NaN on.
Value min(const Value& a, const Value& b);
Value max(const Value& a, const Value& b);
Value clamp(const Value& x, const Value& low, const Value& high);
Value abs(const Value& x);
Value floor(const Value& x);
Value sqrt(const Value& x);
Value exp(const Value& x);
Value log(const Value& x);

}  // namespace tessera::glsl
