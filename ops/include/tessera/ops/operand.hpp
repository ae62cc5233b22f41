#pragma once

/// @file
/// The rules that all ops share, and the types of some of their arguments.
/// - An op checks its arguments and returns a new tensor, which holds all that it needs of them. The work
///   runs later, when a result is needed.
/// - The tensors of one call must belong to one engine. The call uses that engine, so make it from one thread
///   at a time.
/// - No op but `draw` calls GL or blocks.
/// - Options, and the types in this header, are plain values.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include <tessera/tensor.hpp>

namespace tessera {

/// A C++ bool, integer or floating-point number. Integers stay exact.
class Number {
 public:
  // NOLINTBEGIN(google-explicit-constructor): ops take plain numbers.
  template <std::integral T>
  Number(T value)
      : dtype_(std::same_as<T, bool> ? DType::Boolean : DType::Int64),
        integer_(static_cast<std::int64_t>(value)),
        real_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Number(T value) : real_(static_cast<double>(value)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Boolean, Int64 or Float32, by the kind of number.
  [[nodiscard]] DType dtype() const { return dtype_; }
  /// The value of a bool or an integer.
  [[nodiscard]] std::int64_t integer() const { return integer_; }
  [[nodiscard]] double real() const { return real_; }

 private:
  DType dtype_ = DType::Float32;
  std::int64_t integer_ = 0;
  double real_ = 0;
};

/// A tensor or a number, so that ops take either: `x * 0.5f`, `2 - x`. Changing a number compiles no new
/// shader.
///
/// Tensors of two dtypes are promoted to the later one in the order bool, uint8, int32, int64, float16,
/// float32, complex64.
///
/// A number takes the dtype of the tensors, and it is an error if an integer does not fit that. There are two
/// exceptions. An integer promotes bool to int32, and a floating-point number promotes bool and integers to
/// float32.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor): ops take tensors and numbers alike.
  Operand(Tensor tensor) : tensor_(std::move(tensor)), is_number_(false) {}
  Operand(Number number) : number_(number) {}
  template <class T>
    requires std::integral<T> || std::floating_point<T>
  Operand(T number) : number_(number) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool is_number() const { return is_number_; }
  /// Only meaningful if `is_number` is true.
  [[nodiscard]] const Number& number() const { return number_; }
  /// Only meaningful if `is_number` is false.
  [[nodiscard]] const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
  Number number_ = 0;
  bool is_number_ = true;
};

/// Distinct axes. Here and everywhere, a negative axis counts from the end.
using Axes = std::vector<int>;

struct AllAxes {
  explicit AllAxes() = default;
};
/// Every axis of a tensor, as in `sum(x, all_axes, {.keep_dims = true})`.
inline constexpr AllAxes all_axes;

/// A list of axes, or `all_axes`. An empty list means no axis, as NumPy's `axis=()` does.
class AxesOrAll {
 public:
  AxesOrAll() = delete;  // `{}` could be read as either: write `all_axes` or `Axes{}`.
  // NOLINTBEGIN(google-explicit-constructor): ops take all three alike.
  AxesOrAll(AllAxes /*all*/) {}
  AxesOrAll(Axes axes) : list_(std::move(axes)) {}
  AxesOrAll(std::initializer_list<int> axes) : list_(axes) {}
  // NOLINTEND(google-explicit-constructor)

  /// None for `all_axes`.
  [[nodiscard]] const std::optional<Axes>& list() const { return list_; }

 private:
  std::optional<Axes> list_;
};

/// How many elements are added at the two ends of an axis. A single number is for both ends. So the list
/// `{1, 2}` pads two axes evenly, and `{{1, 2}}` pads one axis unevenly.
struct Padding {
  // NOLINTNEXTLINE(google-explicit-constructor): lists of them are written as plain numbers.
  constexpr Padding(std::int64_t both = 0) : before(both), after(both) {}
  constexpr Padding(std::int64_t leading, std::int64_t trailing) : before(leading), after(trailing) {}

  std::int64_t before;
  std::int64_t after;
};

/// The elements that an op chose, and their int32 indices.
struct Selection {
  Tensor values;
  Tensor indices;
};

}  // namespace tessera
