#include <algorithm>
#include <cmath>
#include <cstdint>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "engine/graph.hpp"
#include "ops/arguments.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

DType natural_dtype(const Number& number) {
  return number.dtype() == DType::Int64 && fits(number.integer(), DType::Int32) ? DType::Int32
                                                                                : number.dtype();
}

Tensor filled(std::string_view op, const Engine& engine, const Shape& shape, const Number& value,
              DType dtype) {
  check_shape(op, shape);
  return broadcast_to(scalar_tensor(op, engine, value, dtype), shape);
}

/// Unsigned, since the distance between two int64 need not fit one.
std::uint64_t integer_steps(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? stop <= start : stop >= start) return 0;
  const std::uint64_t distance =
      static_cast<std::uint64_t>(std::max(start, stop)) - static_cast<std::uint64_t>(std::min(start, stop));
  const auto stride = static_cast<std::uint64_t>(step);
  return (distance - 1) / (step > 0 ? stride : 0 - stride) + 1;
}

}  // namespace

Tensor full(const Engine& engine, const Shape& shape, Number value, std::optional<DType> dtype) {
  return filled("full", engine, shape, value, dtype.value_or(natural_dtype(value)));
}

Tensor zeros(const Engine& engine, const Shape& shape, DType dtype) {
  return filled("zeros", engine, shape, 0, dtype);
}

Tensor ones(const Engine& engine, const Shape& shape, DType dtype) {
  return filled("ones", engine, shape, 1, dtype);
}

Tensor arange(const Engine& engine, Number start, Number stop, Number step, std::optional<DType> dtype) {
  require(step.real() != 0 && std::isfinite(start.real()) && std::isfinite(stop.real()) &&
              std::isfinite(step.real()),
          "arange: cannot go from {} to {} by {}; all must be finite, and the step not 0", start.real(),
          stop.real(), step.real());
  const DType natural =
      promote(promote(natural_dtype(start), natural_dtype(stop)), promote(natural_dtype(step), DType::Int32));
  const double steps =
      is_integer(natural)
          ? static_cast<double>(integer_steps(start.integer(), stop.integer(), step.integer()))
          : std::max(0.0, std::ceil((stop.real() - start.real()) / step.real()));
  if (steps > max_elements) {
    fail(ErrorCode::LimitExceeded,
         "arange: {} to {} by {} passes the limit of {} elements; work in smaller pieces", start.real(),
         stop.real(), step.real(), max_elements);
  }
  const auto count = static_cast<std::int64_t>(steps);
  const DType result = dtype.value_or(natural);
  const bool exact = is_integer(natural) && is_integer(result);
  DType working = DType::Float32;
  if (exact) {
    const std::int64_t last =
        (Value(start.integer()) + Value(step.integer()) * Value(std::max<std::int64_t>(0, count - 1)))
            .integer();
    require(count == 0 || (fits(start.integer(), result) && fits(last, result)),
            "arange: {} to {} does not fit {}; ask for a wider dtype", start.integer(), last, result);
    working = promote(promote(natural_dtype(start), natural_dtype(step)), natural_dtype(last));
  }
  const std::vector inputs = {scalar_tensor("arange", engine, start, working),
                              scalar_tensor("arange", engine, step, working)};

  const auto map = [](Invocation& in, const Index& at) {
    const Value first = in.read(0, {});
    return first + to_value(at[0]) * in.read(1, {});
  };
  return cast(
      graph::apply(glsl::map_kernel("arange", {.keeps_float32 = true}, map), inputs, {count}, working),
      result);
}

Tensor linspace(const Engine& engine, double first, double last, std::int64_t count) {
  check_shape("linspace", {count});
  const double step = count > 1 ? (last - first) / static_cast<double>(count - 1) : 0;
  // Each half counts from its own end.
  const auto map = [](Invocation& in, const Index& at) {
    const std::int64_t size = in.output_shape()[0];
    const Value spacing = in.read(2, {});
    const Value rising = in.read(0, {}) + to_value(at[0]) * spacing;
    return select(at[0] < (size + 1) / 2, rising, in.read(1, {}) - to_value(size - 1 - at[0]) * spacing);
  };
  const auto scalar = [&](double value) { return graph::scalar(engine, value, DType::Float32); };
  return graph::apply(glsl::map_kernel("linspace", {.cost = 3, .keeps_float32 = true}, map),
                      {scalar(first), scalar(last), scalar(step)}, {count}, DType::Float32);
}

Tensor eye(const Engine& engine, std::int64_t rows, std::int64_t columns, const EyeOptions& options) {
  check_shape("eye", {rows, columns});
  const auto map = [diagonal = std::clamp(options.diagonal, -rows, columns)](Invocation&, const Index& at) {
    return equal(at[1] - at[0], diagonal);
  };
  return cast(graph::generate(engine, glsl::map_kernel("eye", {}, map), {rows, columns}, DType::Boolean),
              options.dtype);
}

Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options) {
  require_integer("one_hot", "indices", indices);
  const int axis = normalize_new_axis("one_hot", options.axis, indices.rank() + 1);
  const Shape shape = replace_axes(indices.shape(), axis, axis, {depth});
  check_shape("one_hot", shape);
  const auto map = [axis](Invocation& in, const Index& at) {
    Index source = at;
    source.erase(source.begin() + axis);
    const Value index = in.read(0, source);
    return equal(index, to_value(at[axis])) || equal(index, to_value(at[axis] - in.output_shape()[axis]));
  };
  return cast(graph::apply(glsl::map_kernel("one_hot", {.cost = 2}, map), {indices}, shape, DType::Boolean),
              options.dtype);
}

}  // namespace tessera
