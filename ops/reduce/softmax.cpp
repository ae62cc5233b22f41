#include "ops/reduce/softmax.hpp"

#include <limits>

#include <tessera/ops/reduce.hpp>

#include "engine/graph/rewrite.hpp"
#include "glsl/work_group.hpp"
#include "ops/reduce/fold.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/scalar_math.hpp"
#include "ops/support/schedules.hpp"

namespace tessera {
namespace {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using glsl::Values;
using namespace ops;

/// Up to this length, each element can afford to go through its whole row.
constexpr std::int64_t longest_short_row = 8;
/// A work group holds its rows in registers, this many elements of each an invocation.
constexpr std::int64_t most_held_elements = 16;
constexpr std::int64_t longest_held_row = 8192;
constexpr int held_form = 1;

struct Softmax {
  int axis = 0;
  bool is_log = false;
};

/// A NaN may be dropped here, since it comes back through the sum.
Value greater(const Value& a, const Value& b) { return select(a > b, a, b); }
Value lowest() { return identity_of(Fold::Greatest, DType::Float32); }

Value normalised(bool is_log, const Value& x, const Value& greatest, const Value& total) {
  return is_log ? x - greatest - math::log(total) : exp(x - greatest) * (1.0F / total);
}

/// The elements of a block, by row: those that differ only along the axis.
class Rows {
 public:
  Rows(const Block& block, int axis)
      : length_(block.along[axis].size()), count_(block.elements.size() / length_) {
    for (std::size_t inner = axis + 1; inner < block.along.size(); ++inner)
      stride_ *= block.along[inner].size();
  }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t row_of(std::size_t element) const {
    return element / (length_ * stride_) * stride_ + element % stride_;
  }
  [[nodiscard]] std::size_t first_of(std::size_t row) const {
    return row / stride_ * stride_ * length_ + row % stride_;
  }

 private:
  std::size_t length_;
  std::size_t count_;
  std::size_t stride_ = 1;
};

/// Folds `term(row, x)` over each of the block's rows. A work group that holds the rows does it together.
template <class Combine, class Term>
Values fold_rows(Invocation& in, const Block& block, int axis, const Value& identity, const Combine& combine,
                 const Term& term) {
  const Rows rows(block, axis);
  const std::int64_t length = in.output_shape()[axis];
  Values totals(rows.count(), identity);
  const auto add = [&](std::size_t row, const Index& at) {
    totals[row] = combine(
        totals[row],
        select(at[axis] < Coord(length), term(row, convert(in.read(0, at), glsl::Type::Float)), identity));
  };
  if (block.schedule.form == held_form) {
    for (std::size_t element = 0; element < block.elements.size(); ++element)
      add(rows.row_of(element), block.elements[element]);
    combine_along(in, block, axis, totals, [&](Values& ours, const Values& theirs) {
      for (std::size_t row = 0; row < ours.size(); ++row) ours[row] = combine(ours[row], theirs[row]);
    });
    return totals;
  }
  in.loop({0, length, longest_short_row}, totals, [&](const Coord& first) {
    for (std::int64_t i = 0; i < std::min(length, longest_short_row); ++i) {
      for (std::size_t row = 0; row < rows.count(); ++row)
        add(row, with_coord(block.elements[rows.first_of(row)], axis, first + i));
    }
  });
  return totals;
}

Values softmax_block(const Softmax& softmax, Invocation& in, const Block& block) {
  const Values greatest =
      fold_rows(in, block, softmax.axis, lowest(), greater, [](std::size_t, const Value& x) { return x; });
  const Values totals = fold_rows(in, block, softmax.axis, 0.0F, std::plus{},
                                  [&](std::size_t row, const Value& x) { return exp(x - greatest[row]); });
  const Rows rows(block, softmax.axis);
  Values results;
  for (std::size_t element = 0; element < block.elements.size(); ++element) {
    const std::size_t row = rows.row_of(element);
    results.push_back(normalised(softmax.is_log,
                                 convert(in.read(0, block.elements[element]), glsl::Type::Float),
                                 greatest[row], totals[row]));
  }
  return results;
}

/// For rows along the last axis. Neighbouring invocations take two rows of texels, which share the sectors of
/// a GPU's memory: with one row it is half as fast.
Schedules held_schedules(const DeviceProfile& device, const Shape& shape) {
  const std::int64_t largest = power_of_two_below(std::min(device.largest_group(), 1024));
  Shape block = Shape::filled(shape.rank(), 1);
  Shape group = block;
  group[-1] = std::min(largest / 2, power_of_two_above(ceil_div(shape[-1], most_held_elements)));
  block[-1] = round_up(ceil_div(shape[-1], group[-1]), 4);
  if (shape.rank() > 1) {
    block[-2] = 2;
    group[-2] = std::max<std::int64_t>(2, 64 / group[-1]);
  }
  return {{.name = "held",
           .stage = glsl::ShaderStage::Compute,
           .block = block,
           .group = group,
           .column_major = true,
           .interleaved = true,
           .literal_sizes = true,
           .form = held_form}};
}

bool fits_work_group(const DeviceProfile& device, const Shape& shape, int axis) {
  const bool is_fast = !device.is_software() || device.choices.stage == Stage::Compute;
  return device.allows_shared_memory() && is_fast && axis == shape.rank() - 1 &&
         shape[axis] <= std::min(longest_held_row, most_held_elements * device.largest_group());
}

Tensor softmax_in_passes(const DeviceProfile& device, std::string_view op, const Tensor& x,
                         const Softmax& softmax) {
  const auto [greatest, total] = sum_exponentials(device, op, x, AxisSet().set(softmax.axis), true);
  const auto map = [softmax](Invocation& in, const Index& at) {
    const Index row = with_coord(at, softmax.axis, 0);
    // Only +Inf in a row makes its sum infinite. The one-pass forms then give NaN throughout, as NumPy does.
    const Value sum = in.read(2, row);
    return normalised(
        softmax.is_log, in.read(0, at), in.read(1, row),
        select(sum > std::numeric_limits<float>::max(), std::numeric_limits<float>::quiet_NaN(), sum));
  };
  return graph::apply(glsl::map_kernel(op, {.elementwise = true, .cost = 12}, map), {x, greatest, total},
                      x.shape(), float_dtype(x.dtype()));
}

struct SoftmaxOp {
  std::string_view name;
  Softmax softmax;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    require_real(name, inputs[0]);
    return {inputs[0].shape(), float_dtype(inputs[0].dtype())};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const std::int64_t length = op.shape()[softmax.axis];
    const bool is_short = length <= longest_short_row;
    if (!is_short && !fits_work_group(op.device, op.shape(), softmax.axis))
      return softmax_in_passes(op.device, name, op[0], softmax);
    glsl::Kernel kernel = glsl::block_kernel(
        name, {.reads = is_short ? static_cast<double>(length) : 1, .flops = 5},
        [along = softmax](Invocation& in, const Block& block) { return softmax_block(along, in, block); });
    if (is_short) return kernel;
    return tuned(std::move(kernel), {.schedules = held_schedules(op.device, op.shape()),
                                     .output = {glsl::Packing::square(), true}});
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return across(op, input, AxisSet().set(softmax.axis));
  }
};

Tensor softmax_along(std::string_view op, const Tensor& x, int axis, bool is_log) {
  return graph::make(SoftmaxOp{op, {normalize_axis(op, axis, x.shape()), is_log}}, {x});
}

}  // namespace

Tensor ops::input_of_last_axis_softmax(const Tensor& x) {
  const auto found = graph::match<SoftmaxOp>(x);
  return found && found->op.name == "softmax" && found->op.softmax.axis == x.rank() - 1 ? found->inputs[0]
                                                                                        : Tensor();
}

Tensor ops::softmax_within(std::string_view op, const Tensor& x) { return softmax_along(op, x, -1, false); }

Tensor softmax(const Tensor& x, int axis) { return softmax_along("softmax", x, axis, false); }
Tensor log_softmax(const Tensor& x, int axis) { return softmax_along("log_softmax", x, axis, true); }

OpEntries ops::softmax_entries() {
  using enum Parameter::Kind;
  return {
      {"softmax",
       "exp(x) over its sum along an axis, by default the last",
       {optional(Integer, "axis")},
       [](First x, Rest a) -> OpResults { return softmax(x, a.integer("axis", -1)); }},
      {"log_softmax",
       "The logarithm of that",
       {optional(Integer, "axis")},
       [](First x, Rest a) -> OpResults { return log_softmax(x, a.integer("axis", -1)); }},
  };
}

}  // namespace tessera
