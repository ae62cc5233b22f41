#include "ops/support/arguments.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

namespace tessera::ops {

int normalize_axis(std::string_view op, int axis, const Shape& shape) {
  const int rank = shape.rank();
  require(axis >= -rank && axis < rank, "{}: axis {} is out of range for the input {}, which has rank {}", op,
          axis, shape, rank);
  return axis < 0 ? axis + rank : axis;
}

int normalize_new_axis(std::string_view op, int axis, int result_rank) {
  check_rank(op, result_rank);
  require(axis >= -result_rank && axis < result_rank, "{}: axis {} is out of range for a result of rank {}",
          op, axis, result_rank);
  return axis < 0 ? axis + result_rank : axis;
}

AxisSet axis_set(std::string_view op, const AxesOrAll& chosen, const Shape& shape) {
  const std::optional<Axes>& list = chosen.list();
  if (!list) return {(1U << shape.rank()) - 1};
  const Axes& axes = *list;
  AxisSet set;
  for (const int axis : axes) set.set(normalize_axis(op, axis, shape));
  if (set.count() != axes.size()) {
    fail(ErrorCode::InvalidArgument, "{}: axes {} name an axis of the input {} twice", op, to_string(axes),
         shape);
  }
  return set;
}

std::string to_string(const Axes& axes) {
  std::string text;
  for (const int axis : axes) text += (text.empty() ? "" : ", ") + std::to_string(axis);
  return "[" + text + "]";
}

void check_rank(std::string_view op, int result_rank) {
  if (result_rank > max_rank) {
    fail(ErrorCode::LimitExceeded, "{}: the result would have rank {}, and the limit is {}", op, result_rank,
         max_rank);
  }
}

void check_shape(std::string_view op, const Shape& shape) {
  std::int64_t elements = 1;
  bool axes_fit = true;
  for (const std::int64_t size : shape) {
    require(size >= 0, "{}: the shape {} has a negative size", op, shape);
    axes_fit = axes_fit && size <= max_elements;
    elements = std::min(elements * std::min(size, max_elements), max_elements + 1);
  }
  if (!axes_fit || elements > max_elements) {
    fail(ErrorCode::LimitExceeded, "{}: the shape {} passes the limit of {} elements; work in smaller pieces",
         op, shape, max_elements);
  }
}

std::int64_t add_sizes(std::string_view op, std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::LimitExceeded, "{}: a size of {} + {} passes the limit of {} elements", op, a, b,
         max_elements);
  }
  return sum;
}

std::int64_t multiply_sizes(std::string_view op, std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::LimitExceeded, "{}: a size of {} * {} passes the limit of {} elements", op, a, b,
         max_elements);
  }
  return product;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  if (a == b) return a;
  Shape result = a.rank() > b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1,
            "{}: the shapes {} and {} do not broadcast; from the last axis on, sizes must be equal or 1", op,
            a, b);
    result[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  check_shape(op, result);
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.rank() <= to.rank() &&
         std::equal(from.begin(), from.end(), to.end() - from.rank(),
                    [](std::int64_t size, std::int64_t target) { return size == target || size == 1; });
}

Shape sub_shape(const Shape& shape, int first, int last) {
  return Shape(std::span(shape.begin() + first, shape.begin() + last));
}

Shape replace_axes(const Shape& shape, int first, int last, const Shape& sizes) {
  Shape result = sub_shape(shape, 0, first);
  for (const std::int64_t size : sizes) result.push_back(size);
  for (int axis = last; axis < shape.rank(); ++axis) result.push_back(shape[axis]);
  return result;
}

Shape with_size(Shape shape, int axis, std::int64_t size) {
  shape[axis] = size;
  return shape;
}

DType promote(DType a, DType b) {
  static constexpr std::array order = {DType::Boolean, DType::UInt8,   DType::Int32,    DType::Int64,
                                       DType::Float16, DType::Float32, DType::Complex64};
  return std::ranges::find(order, a) < std::ranges::find(order, b) ? b : a;
}

DType promote(std::span<const Operand> operands) {
  DType tensors = DType::Boolean;
  DType numbers = DType::Boolean;
  bool needs_int64 = false;
  for (const Operand& operand : operands) {
    if (operand.is_number()) {
      numbers = promote(numbers, operand.number().dtype());
      needs_int64 = needs_int64 ||
                    (is_integer(operand.number().dtype()) && !fits(operand.number().integer(), DType::Int32));
    } else {
      tensors = promote(tensors, operand.tensor().dtype());
    }
  }
  if (is_float(numbers)) return float_dtype(tensors);
  if (!is_integer(numbers) || tensors != DType::Boolean) return tensors;
  return needs_int64 ? DType::Int64 : DType::Int32;
}

DType float_dtype(DType dtype) {
  return is_integer(dtype) || dtype == DType::Boolean ? DType::Float32 : dtype;
}

DType sum_dtype(DType dtype) { return promote(dtype, dtype == DType::UInt8 ? DType::Int64 : DType::Int32); }

DType accumulator_dtype(DType dtype, std::int64_t count) {
  return dtype == DType::UInt8 && fits(count * 255, DType::Int32) ? DType::Int32 : sum_dtype(dtype);
}

bool fits(std::int64_t integer, DType dtype) {
  if (dtype == DType::UInt8) return std::in_range<std::uint8_t>(integer);
  return dtype != DType::Int32 || std::in_range<std::int32_t>(integer);
}

void require_real(std::string_view op, const Tensor& x) {
  require(x.dtype() != DType::Complex64, "{}: the input {} is complex64; take its real, imag or abs first",
          op, x.shape());
}

void require_integer(std::string_view op, std::string_view role, const Tensor& x) {
  require(is_integer(x.dtype()), "{}: {} must be integers, not {}; cast them", op, role, x.dtype());
}

void require_same_engine(std::string_view op, const std::vector<Tensor>& tensors) {
  const Tensor* first = nullptr;
  for (const Tensor& tensor : tensors) {
    if (!tensor) continue;
    if (first == nullptr) {
      first = &tensor;
    } else {
      require(
          tensor.engine() == first->engine(),
          "{}: the inputs {} and {} belong to different engines; read one and give its values to the other",
          op, first->shape(), tensor.shape());
    }
  }
}

Tensor scalar_tensor(std::string_view op, const Engine& engine, const Number& number, DType dtype) {
  if (dtype == DType::Complex64) {
    return graph::pair_complex(scalar_tensor(op, engine, number, DType::Float32),
                               graph::scalar(engine, 0.0f, DType::Float32));
  }
  const bool is_real = is_float(number.dtype());
  if (!is_integer(dtype)) return graph::scalar(engine, glsl::narrow(number.real(), dtype), dtype);

  constexpr double int64_end = -static_cast<double>(std::numeric_limits<std::int64_t>::min());
  require(!is_real || (number.real() >= -int64_end && number.real() < int64_end), "{}: {} does not fit {}",
          op, number.real(), dtype);
  const std::int64_t integer = is_real ? static_cast<std::int64_t>(number.real()) : number.integer();
  require(fits(integer, dtype), "{}: {} does not fit {}; cast the tensor to a wider dtype", op, integer,
          dtype);
  return graph::scalar(engine, integer, dtype);
}

Tensor real_scalar(std::string_view op, std::string_view role, const Engine& engine, const Operand& value) {
  if (value.is_number()) return scalar_tensor(op, engine, value.number(), DType::Float32);
  require_real(op, value.tensor());
  require(value.tensor().shape().elements() == 1, "{}: {} must be one number, but is {}", op, role,
          value.tensor().shape());
  return reshape(cast(value.tensor(), DType::Float32), {});
}

}  // namespace tessera::ops
