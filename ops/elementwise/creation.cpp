#include <algorithm>
#include <cmath>
#include <cstdint>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/support/arguments.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"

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

/// Its inputs are the start and the step.
struct Arange {
  static constexpr std::string_view name = "arange";
  std::int64_t count;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const { return {{count}, inputs[0].dtype()}; }
  static Lowered lower(const Lowering& /*op*/) {
    const auto map = [](Invocation& in, const Index& at) {
      const Value first = in.read(0, {});
      return first + to_value(at[0]) * in.read(1, {});
    };
    return glsl::map_kernel(name, {.keeps_float32 = true}, map);
  }
};

/// Its inputs are the first value, the last and the step.
struct Linspace {
  static constexpr std::string_view name = "linspace";
  std::int64_t count;

  [[nodiscard]] TensorType infer(const Tensors& /*inputs*/) const { return {{count}, DType::Float32}; }
  static Lowered lower(const Lowering& /*op*/) {
    // Each half counts from its own end.
    const auto map = [](Invocation& in, const Index& at) {
      const std::int64_t size = in.output_shape()[0];
      const Value spacing = in.read(2, {});
      const Value rising = in.read(0, {}) + to_value(at[0]) * spacing;
      return select(at[0] < (size + 1) / 2, rising, in.read(1, {}) - to_value(size - 1 - at[0]) * spacing);
    };
    return glsl::map_kernel(name, {.cost = 3, .keeps_float32 = true}, map);
  }
};

struct Eye {
  static constexpr std::string_view name = "eye";
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t diagonal;

  [[nodiscard]] TensorType infer(const Tensors& /*inputs*/) const {
    return {{rows, columns}, DType::Boolean};
  }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    return glsl::map_kernel(
        name, {}, [offset = diagonal](Invocation&, const Index& at) { return equal(at[1] - at[0], offset); });
  }
};

struct OneHot {
  static constexpr std::string_view name = "one_hot";
  int axis;
  std::int64_t depth;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    require_integer(name, "indices", inputs[0]);
    const Shape shape = replace_axes(inputs[0].shape(), axis, axis, {depth});
    check_shape(name, shape);
    return {shape, DType::Boolean};
  }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto map = [axis = axis](Invocation& in, const Index& at) {
      Index source = at;
      source.erase(source.begin() + axis);
      const Value index = in.read(0, source);
      return equal(index, to_value(at[axis])) || equal(index, to_value(at[axis] - in.output_shape()[axis]));
    };
    return glsl::map_kernel(name, {.cost = 2}, map);
  }
  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const {
    Placement placement = unstable::unmoved(op[0].shape(), op[0].shape());
    placement.axes.emplace(placement.axes.begin() + axis);
    return placement;
  }
};

Shape shape_in(First x, Rest a) { return a.has("size") ? Shape(a.integers("size")) : x.shape(); }
DType dtype_in(Rest a) { return a.choice("dtype", DType::Float32); }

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

  return cast(graph::make(Arange{count}, inputs), result);
}

Tensor linspace(const Engine& engine, double first, double last, std::int64_t count) {
  check_shape("linspace", {count});
  const double step = count > 1 ? (last - first) / static_cast<double>(count - 1) : 0;
  const auto scalar = [&](double value) { return graph::scalar(engine, value, DType::Float32); };
  return graph::make(Linspace{count}, {scalar(first), scalar(last), scalar(step)});
}

Tensor eye(const Engine& engine, std::int64_t rows, std::int64_t columns, const EyeOptions& options) {
  check_shape("eye", {rows, columns});
  return cast(graph::generate(engine, Eye{rows, columns, std::clamp(options.diagonal, -rows, columns)}),
              options.dtype);
}

Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options) {
  const int axis = normalize_new_axis("one_hot", options.axis, indices.rank() + 1);
  return cast(graph::make(OneHot{axis, depth}, {indices}), options.dtype);
}

OpEntries ops::creation_entries() {
  using enum Parameter::Kind;
  return {
      {"one_hot",
       "1 at each index along a new axis, and 0 elsewhere",
       {required(Integer, "depth"), named(Integer, "axis"), dtype_choice()},
       [](First x, Rest a) -> OpResults {
         return one_hot(x, a.integer("depth"), {a.integer("axis", -1), dtype_in(a)});
       }},
      creator({"zeros",
               "Zeros, by default of the shape of x",
               {optional(Integer, "size").list(), dtype_choice()},
               [](First x, Rest a) -> OpResults { return zeros(x.engine(), shape_in(x, a), dtype_in(a)); }}),
      creator({"ones",
               "Ones, by default of the shape of x",
               {optional(Integer, "size").list(), dtype_choice()},
               [](First x, Rest a) -> OpResults { return ones(x.engine(), shape_in(x, a), dtype_in(a)); }}),
      creator({"full",
               "One value, by default in the shape of x",
               {optional(Integer, "size").list(), named(Real, "value"), dtype_choice()},
               [](First x, Rest a) -> OpResults {
                 return full(x.engine(), shape_in(x, a), a.operand("value").number(), dtype_in(a));
               }}),
      creator({"arange",
               "Numbers from a start up to a stop; one number alone is the stop",
               {required(Real, "start"), optional(Real, "stop"), optional(Real, "step")},
               [](First x, Rest a) -> OpResults {
                 const Number first = a.operand("start").number();
                 return arange(x.engine(), a.has("stop") ? first : 0, a.operand("stop", first).number(),
                               a.operand("step", 1).number());
               }}),
      creator({"linspace",
               "Evenly spaced numbers, with both ends",
               {required(Real, "first"), required(Real, "last"), required(Integer, "count")},
               [](First x, Rest a) -> OpResults {
                 return linspace(x.engine(), a.real("first"), a.real("last"), a.integer("count"));
               }}),
      creator({"eye",
               "A matrix with ones on a diagonal",
               {required(Integer, "rows"), required(Integer, "columns"), named(Integer, "diagonal"),
                dtype_choice()},
               [](First x, Rest a) -> OpResults {
                 return eye(x.engine(), a.integer("rows"), a.integer("columns"),
                            {a.integer("diagonal"), dtype_in(a)});
               }}),
  };
}

}  // namespace tessera
