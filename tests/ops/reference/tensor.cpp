#include "tests/ops/reference/tensor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace tessera::reference {

Tensor::Tensor(Sizes sizes, DType type) : shape(std::move(sizes)), dtype(type), values(count(shape)) {
  if (dtype == DType::Complex64) imaginary = values;
}

std::int64_t Tensor::position(const Sizes& at) const {
  std::int64_t result = 0;
  for (int i = 0; i < rank(); ++i) {
    if (at[i] < 0 || at[i] >= shape[i]) return -1;
    result = result * shape[i] + at[i];
  }
  return result;
}

std::int64_t Tensor::broadcast_position(const Sizes& at) const {
  std::int64_t result = 0;
  for (int i = 0; i < rank(); ++i) result = result * shape[i] + at[at.size() - shape.size() + i] % shape[i];
  return result;
}

std::int64_t count(const Sizes& shape) {
  std::int64_t product = 1;
  for (const std::int64_t size : shape) product *= size;
  return product;
}

Sizes broadcast(const Sizes& a, const Sizes& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Sizes result = a;
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (b[i] != 1) result[a.size() - b.size() + i] = b[i];
  }
  return result;
}

DType promote(const Tensor& a, const Tensor& b) {
  using enum DType;
  if (a.is_number && !b.is_number) return promote(b, a);
  if (b.is_number && !a.is_number) {
    if (b.dtype == Float32) return floating(a.dtype);
    return a.dtype == Boolean ? Int32 : a.dtype;
  }
  constexpr std::array order{Boolean, UInt8, Int32, Int64, Float16, Float32, Complex64};
  return *std::max(std::ranges::find(order, a.dtype), std::ranges::find(order, b.dtype));
}

DType floating(DType dtype) { return is_integer(dtype) || dtype == DType::Boolean ? DType::Float32 : dtype; }

double round_to_half(double value) {
  if (!std::isfinite(value) || value == 0) return value;
  const double spacing = std::ldexp(1.0, std::max(std::ilogb(value), -14) - 10);
  const double rounded = std::nearbyint(value / spacing) * spacing;
  return std::abs(rounded) > 65504 ? std::copysign(INFINITY, value) : rounded;
}

double narrow(double value, DType dtype) {
  if (dtype == DType::Float16) return round_to_half(value);
  if (dtype == DType::Boolean) return value != 0 ? 1 : 0;
  if (!is_integer(dtype)) return value;
  const auto whole = std::isnan(value) ? 0 : static_cast<std::int64_t>(value);
  if (dtype == DType::UInt8) return static_cast<std::uint8_t>(whole);
  return static_cast<double>(dtype == DType::Int32 ? static_cast<std::int32_t>(whole) : whole);
}

void for_each(const Sizes& shape, const std::function<void(const Sizes&)>& visit) {
  Sizes at(shape.size());
  for (std::int64_t left = count(shape); left > 0; --left) {
    visit(at);
    for (std::size_t axis = shape.size(); axis > 0 && ++at[axis - 1] == shape[axis - 1]; --axis) {
      at[axis - 1] = 0;
    }
  }
}

Tensor tabulate(const Sizes& shape, DType dtype, const std::function<double(const Sizes&)>& element) {
  Tensor result(shape, dtype);
  std::size_t next = 0;
  for_each(shape, [&](const Sizes& at) { result.values[next++] = narrow(element(at), dtype); });
  return result;
}

Tensor remap(const Tensor& x, const Sizes& shape, const std::function<Sizes(Sizes)>& source, double outside) {
  Tensor result(shape, x.dtype);
  for_each(shape, [&](const Sizes& at) {
    const std::int64_t from = x.position(source(at));
    const std::int64_t to = result.position(at);
    result.values[to] = from < 0 ? narrow(outside, x.dtype) : x.values[from];
    if (from >= 0 && x.dtype == DType::Complex64) result.imaginary[to] = x.imaginary[from];
  });
  return result;
}

}  // namespace tessera::reference
