#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/sorting.hpp>

#include "engine/plan/profile.hpp"
#include "ops/support/arguments.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/scalar_math.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// A float32 counts exactly up to here.
constexpr std::int64_t exact_count = 1 << 24;

/// Flat, and past the end where they are out of range, since a negative one would count from there.
Tensor scatter_indices(const Tensor& indices, std::int64_t length) {
  const Tensor flat =
      reshape(cast(indices, promote(indices.dtype(), DType::Int32)), {indices.shape().elements()});
  return where(less(flat, 0), length, flat);
}

struct Bincount {
  std::string_view name;
  std::int64_t length;

  [[nodiscard]] TensorType infer(const Tensors& /*inputs*/) const { return {{length}, DType::Int32}; }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const Engine engine = op[0].engine();
    const std::int64_t count = op[0].shape().elements();
    if (count == 0) return zeros(engine, {length}, DType::Int32);
    if (!op.device.adds_by_blending()) {
      return scatter_elements(zeros(engine, {length}, DType::Int32), scatter_indices(op[0], length),
                              ones(engine, {count}, DType::Int32), 0, ScatterMode::Add);
    }
    const auto add_one = [](Invocation& in, const glsl::Block& block) {
      const Index& at = block.elements.front();
      return glsl::Values{1.0F, to_value(flatten(at, in.input_shape(0)) / exact_count),
                          math::saturated(in.read(0, at))};
    };
    const Shape shape{ceil_div(count, exact_count), length};
    const double reads = static_cast<double>(count) / static_cast<double>(shape.elements());
    const Tensor sums = graph::apply(
        glsl::block_kernel(
            name, {.reads = reads, .keeps_float32 = true, .scatters = true, .flops = 16 * reads}, add_one),
        op.inputs, shape, DType::Float32);
    return sum(cast(sums, DType::Int32), {0});
  }
};

/// Its inputs are the values and the ends of the range. Each channel's bins follow those of the one before.
Value bin_of(Invocation& in, const Index& at, std::int64_t bins, int channel_axis) {
  const Value value = convert(in.read(0, at), glsl::Type::Float);
  const Value low = in.read(1, {});
  const Value high = in.read(2, {});
  // The range times the bins must not overflow.
  const Value scale = select(max(abs(low), abs(high)) > 0x1p100F, 0x1p-30F, 1.0F);
  const Value start = low * scale;
  const Value range = multiply_add(high, scale, -start);
  const Value scaled = multiply_add(value, scale, -start) * in.ratio(static_cast<double>(bins));
  // A GPU's quotient can be a hair off, which would move values that lie on an edge.
  const Value guess = floor(scaled / range);
  const Value bin =
      guess + select(guess * range > scaled, -1.0F, select((guess + 1.0F) * range <= scaled, 1.0F, 0.0F));
  const Coord own = clamp(to_coord(convert(bin, glsl::Type::Int), glsl::any_int), 0, bins - 1);
  const Value counts = !is_nan(value) && value >= low && value <= high;
  return select(counts, to_value(channel_axis < 0 ? own : at[channel_axis] * bins + own), -1);
}

}  // namespace

Tensor bincount(const Tensor& indices, std::int64_t length, const BincountOptions& options) {
  constexpr std::string_view op = "bincount";
  require_integer(op, "indices", indices);
  check_shape(op, {length});
  const Tensor& weights = options.weights;
  if (!weights) return graph::make(Bincount{op, length}, {indices});
  require(weights.shape() == indices.shape(), "{}: the weights {} must have the shape of the indices {}", op,
          weights.shape(), indices.shape());
  return scatter_elements(zeros(indices.engine(), {length}, sum_dtype(weights.dtype())),
                          scatter_indices(indices, length), reshape(weights, {weights.shape().elements()}), 0,
                          ScatterMode::AddInAnyOrder);
}

Tensor histogram(const Tensor& x, std::int64_t bins, const HistogramOptions& options) {
  constexpr std::string_view op = "histogram";
  require_real(op, x);
  require(bins > 0 && bins <= exact_count, "{}: there are {} bins, but must be from 1 to {}", op, bins,
          exact_count);
  const auto& [low, given_high, channel_axis] = options;
  const Operand high = given_high.value_or(full_scale(x.dtype()));
  require(!low.is_number() || !high.is_number() || low.number().real() < high.number().real(),
          "{}: the range is {} to {}, but must ascend", op, low.number().real(), high.number().real());
  const int axis = channel_axis ? normalize_axis(op, *channel_axis, x.shape()) : -1;
  const Shape shape = axis < 0 ? Shape{bins} : Shape{x.shape()[axis], bins};
  check_shape(op, shape);
  const Tensor indices = graph::apply(
      glsl::map_kernel(op, {.cost = 10},
                       [bins, axis](Invocation& in, const Index& at) { return bin_of(in, at, bins, axis); }),
      {x, real_scalar(op, "low", x.engine(), low), real_scalar(op, "high", x.engine(), high)}, x.shape(),
      DType::Int32);
  return reshape(graph::make(Bincount{op, shape.elements()}, {indices}), shape);
}

OpEntries ops::histogram_entries() {
  using enum Parameter::Kind;
  return {
      {"bincount",
       "How often each whole number occurs",
       {required(Integer, "length"), named(File, "weights")},
       [](First x, Rest a) -> OpResults { return bincount(x, a.integer("length"), {a.tensor("weights")}); }},
      {"histogram",
       "Counts values in even bins, by default from 0 to 1, or to 255 for integers",
       {required(Integer, "bins"), optional(Real, "low"), optional(Real, "high"),
        named(Integer, "channel_axis")},
       [](First x, Rest a) -> OpResults {
         return histogram(x, a.integer("bins"),
                          {a.operand("low", 0), a.operand("high", full_scale(x.dtype())),
                           a.optional_integer("channel_axis")});
       }},
  };
}

}  // namespace tessera
