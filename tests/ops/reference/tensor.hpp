#pragma once

// The tensors of the reference: row-major doubles. Of the library it uses only the types of arguments.

#include <concepts>
#include <cstdint>
#include <functional>
#include <vector>

#include <tessera/dtype.hpp>
#include <tessera/shape.hpp>

namespace tessera::reference {

/// A shape, or a position in one.
using Sizes = std::vector<std::int64_t>;

/// Stands where creation ops take an engine.
struct Engine {};

struct Tensor {
  Tensor() = default;
  /// All zeros.
  Tensor(Sizes sizes, DType type);
  /// A weakly typed number.
  template <class T>
    requires std::integral<T> || std::floating_point<T>
  Tensor(T number)
      : dtype(std::integral<T> ? DType::Int32 : DType::Float32),
        values{static_cast<double>(number)},
        is_number(true) {}

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  /// An axis that may count from the end, as one that counts from the start.
  [[nodiscard]] int axis(int signed_axis) const {
    return signed_axis < 0 ? signed_axis + rank() : signed_axis;
  }
  /// The row-major position, or -1 outside the shape.
  [[nodiscard]] std::int64_t position(const Sizes& at) const;
  /// The position that NumPy's broadcasting reads for an element of a larger tensor.
  [[nodiscard]] std::int64_t broadcast_position(const Sizes& at) const;
  double operator[](const Sizes& at) const { return values.at(position(at)); }

  Sizes shape;
  DType dtype = DType::Float32;
  std::vector<double> values;
  std::vector<double> imaginary;  ///< Only of a complex tensor.
  bool is_number = false;
};

std::int64_t count(const Sizes& shape);
Sizes broadcast(const Sizes& a, const Sizes& b);
DType promote(const Tensor& a, const Tensor& b);
/// What integers and bools become where the result is a real number.
DType floating(DType dtype);

/// The nearest float16, ties to even.
double round_to_half(double value);
/// As an element of this dtype holds it. Float32 keeps double precision.
double narrow(double value, DType dtype);

/// Visits each position in row-major order.
void for_each(const Sizes& shape, const std::function<void(const Sizes&)>& visit);
Tensor tabulate(const Sizes& shape, DType dtype, const std::function<double(const Sizes&)>& element);
/// Element `at` is `x[source(at)]`, or `outside` where `x` has no such element.
Tensor remap(const Tensor& x, const Sizes& shape, const std::function<Sizes(Sizes)>& source,
             double outside = 0);

}  // namespace tessera::reference
