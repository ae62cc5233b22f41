#include "ops/reduce/fold.hpp"

#include <limits>

#include "glsl/work_group.hpp"
#include "ops/reduce/scaled_product.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using glsl::Values;

/// Loops take at least two elements a step, so this stays within `max_loop_steps`, nested or not.
constexpr std::int64_t largest_chunk = 16384;

/// One pass: each output element folds a chunk of the input.
struct ReductionStage {
  Reduction reduction;
  bool sums_exponentials = false;
  DType dtype = DType::Float32;  ///< Of the values.
  Shape chunk;
  bool is_last = false;

  [[nodiscard]] bool is_scaled() const { return reduction.fold == Fold::Product && is_float(dtype); }
};

/// A value and, for positions, scaled products and sums of exponentials, the second number that goes with it.
using Partial = std::array<Value, 2>;

constexpr float largest_float = std::numeric_limits<float>::max();

Partial empty_partial(const ReductionStage& stage) {
  if (stage.sums_exponentials) return {-largest_float, 0.0F};
  return {identity_of(stage.reduction.fold, stage.dtype), stage.is_scaled() ? 0 : -1};
}

void fold_partials(const ReductionStage& stage, std::span<Value> total, std::span<const Partial> partials) {
  const Reduction& reduction = stage.reduction;
  if (stage.sums_exponentials) {
    // A NaN may be dropped from the shift, since it stays in the sum.
    Value shift = total[0];
    for (const Partial& partial : partials) shift = select(partial[0] > shift, partial[0], shift);
    shift = select(shift > largest_float, largest_float, shift);
    total[1] = total[1] * exp(total[0] - shift);
    total[0] = shift;
    for (const Partial& partial : partials) total[1] = total[1] + partial[1] * exp(partial[0] - shift);
    return;
  }
  for (const auto& [value, second] : partials) {
    if (reduction.gives_position) {
      keep_better(reduction.fold, reduction.prefers_last, total.first<2>(), value, second);
    } else if (stage.is_scaled()) {
      const ScaledProduct product = ScaledProduct{total[0], total[1]} * ScaledProduct{value, second};
      total[0] = product.fraction;
      total[1] = product.exponent;
    } else {
      total[0] = fold_values(reduction.fold, total[0], value);
    }
  }
}

/// Elements that one step of a loop takes along each axis: enough for whole texels in every packing.
Shape steps_for(const Shape& chunk) {
  Shape step = Shape::filled(chunk.rank(), 1);
  bool is_innermost = true;
  for (int axis = chunk.rank() - 1; axis >= 0; --axis) {
    if (chunk[axis] <= 1) continue;
    step[axis] = is_innermost ? 4 : 1 + static_cast<int>(axis == chunk.rank() - 2);
    is_innermost = false;
  }
  return step;
}

class StageWriter {
 public:
  StageWriter(const ReductionStage& stage, Invocation& in, const Block& block)
      : stage_(stage),
        in_(in),
        block_(block),
        step_(steps_for(stage.chunk)),
        width_(stage.reduction.gives_position || stage.sums_exponentials || stage.is_scaled() ? 2 : 1) {}

  Values write() {
    const Partial empty = empty_partial(stage_);
    for (std::size_t i = 0; i < block_.elements.size() * width_; ++i) totals_.push_back(empty.at(i % width_));
    share_between_team();
    Index offset(stage_.chunk.rank());
    loop_from(0, offset);
    combine_team(in_, block_, totals_, [&](Values& ours, const Values& theirs) {
      for (std::size_t i = 0; i < ours.size(); i += width_) {
        fold_partials(stage_, std::span(ours).subspan(i),
                      std::vector<Partial>{Partial{theirs[i], theirs[i + width_ - 1]}});
      }
    });
    Values results;
    if (stage_.is_last && stage_.is_scaled()) {
      for (std::size_t i = 0; i < totals_.size(); i += width_)
        results.push_back(ScaledProduct{totals_[i], totals_[i + 1]}.value());
      return results;
    }
    for (std::size_t part = stage_.is_last && stage_.reduction.gives_position ? 1 : 0; part < width_;
         ++part) {
      for (std::size_t i = part; i < totals_.size(); i += width_) results.push_back(totals_[i]);
    }
    return results;
  }

 private:
  /// Neighbouring members take neighbouring steps of the innermost axis, and what is left of the team goes
  /// outwards.
  void share_between_team() {
    const int rank = stage_.chunk.rank();
    members_ = Shape::filled(rank, 1);
    std::int64_t left = block_.schedule.team;
    for (int axis = rank - 1; axis >= 0; --axis) {
      members_[axis] = std::min(left, power_of_two_above(ceil_div(stage_.chunk[axis], step_[axis])));
      left /= members_[axis];
    }
    if (rank > 0) members_[0] *= left;
    member_ = unflatten(block_.team_member, members_);
  }

  void loop_from(int axis, Index& offset) {
    if (axis == stage_.chunk.rank()) return fold_step(offset);
    in_.loop({member_[axis] * step_[axis], stage_.chunk[axis], members_[axis] * step_[axis]}, totals_,
             [&](const Coord& position) {
               offset[axis] = position;
               loop_from(axis + 1, offset);
             });
  }

  void fold_step(const Index& offset) {
    for (std::size_t element = 0; element < block_.elements.size(); ++element) {
      std::vector<Partial> partials;
      for (std::int64_t i = 0; i < step_.elements(); ++i) {
        Index within = glsl::unflatten(i, step_);
        std::ranges::transform(within, offset, within.begin(), std::plus{});
        if (const auto partial = read(block_.elements[element], within)) partials.push_back(*partial);
      }
      fold_partials(stage_, std::span(totals_).subspan(element * width_), partials);
    }
  }

  /// What lies at `within` in the chunk of an output element. Nothing if no invocation finds anything there.
  std::optional<Partial> read(const Index& element, const Index& within) {
    const Shape& shape = in_.input_shape(0);
    const Reduction& reduction = stage_.reduction;
    auto output = element.begin();
    Index from;
    Value exists = true;
    Value second = stage_.is_scaled() ? Value(0) : Value(1.0F);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const bool is_dropped = reduction.axes[axis] && stage_.is_last && !reduction.keep_dims;
      from.push_back((is_dropped ? Coord() : *output++) * stage_.chunk[axis] + within[axis]);
      if (reduction.axes[axis]) exists = exists && from.back() < Coord(shape[axis]);
      if (reduction.axes[axis] && reduction.gives_position) second = to_value(from.back());
    }
    if (exists.is_constant() && exists.integer() == 0) return std::nullopt;
    if (in_.input_count() > 1) second = in_.read(1, from);
    const Partial empty = empty_partial(stage_);
    return Partial{select(exists, convert(in_.read(0, from), empty[0].type()), empty[0]),
                   select(exists, second, empty[1])};
  }

  const ReductionStage& stage_;
  Invocation& in_;
  const Block& block_;
  Shape step_;
  std::size_t width_;  ///< Values for each element: one or both of a `Partial`.
  Shape members_;
  Index member_;
  Values totals_;
};

/// Few results of much input leave a device idle, so those are split sooner.
std::int64_t chunk_budget(const DeviceProfile& device, const Tensor& x, std::int64_t reduced) {
  const std::int64_t results = x.shape().elements() / std::max<std::int64_t>(1, reduced);
  const bool has_teams = device.allows_shared_memory() && !device.is_software();
  if (has_teams)
    return reduced > largest_chunk && x.shape().elements() < 512 * largest_chunk ? 4096 : largest_chunk;
  return results < 64 && reduced > 2048 ? 256 : largest_chunk;
}

Shape chunk_for(const DeviceProfile& device, const Tensor& x, const AxisSet& axes) {
  Shape chunk = x.shape();
  for (int axis = 0; axis < chunk.rank(); ++axis) {
    if (!axes[axis]) chunk[axis] = 1;
  }
  if (x.shape().elements() == 0) return chunk;
  std::int64_t budget = chunk_budget(device, x, chunk.elements());
  for (int axis = chunk.rank() - 1; axis >= 0; --axis) {
    // A power of two, so that no step of a loop straddles two chunks.
    if (chunk[axis] > budget) chunk[axis] = budget < 4 ? 1 : power_of_two_below(budget);
    budget /= chunk[axis];
  }
  return chunk;
}

Schedules team_schedules(const DeviceProfile& device, const Shape& shape, const Shape& chunk, DType dtype) {
  const std::int64_t steps = block_count(chunk, steps_for(chunk));
  // A sector of GPU memory spans two rows of texels.
  Shape rows = Shape::filled(shape.rank(), 1);
  const bool is_along_rows = chunk.rank() > 0 && chunk[-1] > 1;
  if (is_along_rows && shape.rank() > 0) rows[shape[-1] > 1 || shape.rank() == 1 ? -1 : -2] = 4;
  Schedules schedules;
  const auto add = [&](std::int64_t team) {
    schedules.push_back({.name = fmt::format("team-{}", team),
                         .stage = glsl::ShaderStage::Compute,
                         .block = rows,
                         .team = static_cast<int>(team),
                         .team_values = 1 + word_count(glsl::type_of(dtype)),
                         .team_is_adjacent = is_along_rows});
  };
  const std::int64_t largest =
      device.allows_shared_memory()
          ? power_of_two_below(std::min<std::int64_t>({256, steps, device.largest_group()}))
          : 1;
  for (std::int64_t team = 4; team <= largest; team *= 2) add(team);
  // Reading a row takes a whole warp to be fast, however many rows there are.
  const std::int64_t best = std::max<std::int64_t>(
      team_for(device, shape.elements() / 4, steps, largest),
      is_along_rows && steps >= 64 ? std::min<std::int64_t>(64, power_of_two_below(steps / 2)) : 1);
  const std::string team = fmt::format("team-{}", best);
  if (best < 4 || device.is_software()) {
    prefer(schedules, "plain");
  } else if (best <= largest) {
    prefer(schedules, team);
  }
  // Few results make a thin texture, which fills only some lanes of a software rasteriser.
  schedules.push_back({.name = "runs", .stage = glsl::ShaderStage::Compute, .block = rows});
  if (device.is_software() && steps >= 16) prefer(schedules, "runs");
  return schedules;
}

Shape output_shape(const ReductionStage& stage, const Shape& input) {
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!stage.reduction.axes[axis] || !stage.is_last) {
      shape.push_back(ceil_div(input[axis], stage.chunk[axis]));
    } else if (stage.reduction.keep_dims) {
      shape.push_back(1);
    }
  }
  return shape;
}

std::vector<Tensor> run_stages(const DeviceProfile& device, std::string_view op, const Tensor& x,
                               ReductionStage stage, const std::vector<DType>& partials,
                               const std::vector<DType>& results) {
  std::vector<Tensor> tensors{x};
  while (!stage.is_last) {
    const Shape from = tensors[0].shape();
    stage.chunk = chunk_for(device, tensors[0], stage.reduction.axes);
    stage.is_last = true;
    for (int axis = 0; axis < from.rank(); ++axis)
      stage.is_last &= !stage.reduction.axes[axis] || stage.chunk[axis] == from[axis];
    const Shape shape = output_shape(stage, from);
    const auto reads = static_cast<double>(from.elements()) /
                       static_cast<double>(std::max<std::int64_t>(1, shape.elements()));
    const glsl::Kernel kernel = glsl::block_kernel(
        op, {.reads = reads, .keeps_float32 = true, .flops = reads},
        [stage](Invocation& in, const Block& block) { return StageWriter(stage, in, block).write(); });
    tensors = graph::apply(tuned(kernel, {team_schedules(device, shape, stage.chunk, stage.dtype)}), tensors,
                           shape, stage.is_last ? results : partials);
  }
  return tensors;
}

struct FoldAxes {
  std::string name;
  Reduction reduction;
  DType dtype;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    return {reduced_shape(inputs[0].shape(), reduction), dtype};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const DType value_dtype = reduction.gives_position ? op[0].dtype() : dtype;
    std::vector<DType> partials{is_float(value_dtype) ? DType::Float32 : value_dtype};
    const ReductionStage stage{.reduction = reduction, .dtype = value_dtype};
    if (reduction.gives_position || stage.is_scaled()) partials.push_back(DType::Int32);
    return run_stages(op.device, name, op[0], stage, partials, {dtype});
  }
  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const {
    return reduced_placement(op[0].shape(), reduction);
  }
};

}  // namespace

Shape reduced_shape(const Shape& input, const Reduction& reduction) {
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduction.axes[axis] || reduction.keep_dims) shape.push_back(reduction.axes[axis] ? 1 : input[axis]);
  }
  return shape;
}

Placement reduced_placement(const Shape& input, const Reduction& reduction) {
  Placement placement;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduction.axes[axis]) {
      placement.axes.push_back({axis});
    } else if (reduction.keep_dims) {
      placement.axes.push_back({.from = axis, .exact = input[axis] == 1, .obstacle = Placement::reads_all});
    }
  }
  return placement;
}

Value identity_of(Fold fold, DType dtype) {
  if (fold == Fold::Sum || fold == Fold::Product) {
    return convert(Value(fold == Fold::Sum ? 0 : 1), glsl::type_of(promote(dtype, DType::Int32)));
  }
  const float infinity = std::numeric_limits<float>::infinity();
  if (dtype == DType::Boolean || dtype == DType::UInt8)
    return fold == Fold::Greatest ? 0 : (dtype == DType::Boolean ? 1 : 255);
  return glsl::narrow(fold == Fold::Least ? infinity : -infinity, dtype);
}

Value fold_values(Fold fold, const Value& a, const Value& b) {
  if (fold == Fold::Sum) return a + b;
  if (fold == Fold::Product) return a * b;
  return fold == Fold::Least ? min(a, b) : max(a, b);
}

void keep_better(Fold fold, bool prefers_last, std::span<Value, 2> best, const Value& value,
                 const Value& position) {
  const Value ordered = !is_nan(value) && !is_nan(best[0]);
  const Value beats =
      select(ordered, fold == Fold::Least ? value < best[0] : value > best[0], !is_nan(best[0]));
  const Value ties = select(ordered, equal(value, best[0]), is_nan(value) && is_nan(best[0]));
  const Value wins = position >= 0 && (best[1] < 0 || beats ||
                                       (ties && (prefers_last ? position > best[1] : position < best[1])));
  best[0] = select(wins, value, best[0]);
  best[1] = select(wins, position, best[1]);
}

Tensor reduce(std::string_view op, const Tensor& x, const Reduction& reduction, DType dtype) {
  return graph::make(FoldAxes{std::string(op), reduction, dtype}, {x});
}

ExpSum sum_exponentials(const DeviceProfile& device, std::string_view op, const Tensor& x,
                        const AxisSet& axes, bool keep_dims) {
  const std::vector<DType> dtypes(2, DType::Float32);
  const Tensors pair = run_stages(device, op, x, {{Fold::Sum, axes, keep_dims}, true}, dtypes, dtypes);
  return {pair[0], pair[1]};
}

}  // namespace tessera::ops
