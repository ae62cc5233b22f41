#include "ops/reduction.hpp"

#include <limits>

#include "glsl/work_group.hpp"
#include "ops/schedules.hpp"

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
struct Stage {
  Reduction reduction;
  Shape chunk;
  DType dtype = DType::Float32;  ///< Of the values.
  bool is_last = false;
};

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
  StageWriter(const Stage& stage, Invocation& in, const Block& block)
      : stage_(stage),
        in_(in),
        block_(block),
        step_(steps_for(stage.chunk)),
        width_(stage.reduction.gives_position ? 2 : 1) {}

  Values write() {
    for (std::size_t element = 0; element < block_.elements.size(); ++element) {
      totals_.push_back(identity_of(stage_.reduction.fold, stage_.dtype));
      if (width_ == 2) totals_.emplace_back(-1);
    }
    share_between_team();
    Index offset(stage_.chunk.rank());
    loop_from(0, offset);
    combine_team(in_, block_, totals_, [&](Values& ours, const Values& theirs) {
      for (std::size_t i = 0; i < ours.size(); i += width_)
        fold_into(ours, i, theirs[i], theirs[i + width_ - 1]);
    });
    Values results;
    for (std::size_t part = stage_.is_last ? width_ - 1 : 0; part < width_; ++part) {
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
    const Shape& shape = in_.input_shape(0);
    const Reduction& reduction = stage_.reduction;
    for (std::int64_t i = 0; i < step_.elements(); ++i) {
      const Index within = glsl::unflatten(i, step_);
      for (std::size_t element = 0; element < block_.elements.size(); ++element) {
        auto output = block_.elements[element].begin();
        Index from;
        Value exists = true;
        Value position;
        for (int axis = 0; axis < shape.rank(); ++axis) {
          const bool is_dropped = reduction.axes[axis] && stage_.is_last && !reduction.keep_dims;
          const Coord at = is_dropped ? Coord() : *output++;
          if (!reduction.axes[axis]) {
            from.push_back(at);
            continue;
          }
          from.push_back(at * stage_.chunk[axis] + offset[axis] + within[axis]);
          exists = exists && from.back() < Coord(shape[axis]);
          position = to_value(from.back());
        }
        if (exists.is_constant() && exists.integer() == 0) continue;
        if (in_.input_count() > 1) position = in_.read(1, from);
        const Value value = convert(in_.read(0, from), identity().type());
        fold_into(totals_, element * width_, width_ == 2 ? value : select(exists, value, identity()),
                  select(exists, position, -1));
      }
    }
  }

  [[nodiscard]] Value identity() const { return identity_of(stage_.reduction.fold, stage_.dtype); }

  void fold_into(Values& totals, std::size_t first, const Value& value, const Value& position) const {
    const Reduction& reduction = stage_.reduction;
    if (reduction.gives_position) {
      keep_better(reduction.fold, reduction.prefers_last, std::span(totals).subspan(first).first<2>(), value,
                  position);
    } else {
      totals[first] = fold_values(reduction.fold, totals[first], value);
    }
  }

  const Stage& stage_;
  Invocation& in_;
  const Block& block_;
  Shape step_;
  std::size_t width_;  ///< Values for each element: its total, and perhaps a position.
  Shape members_;
  Index member_;
  Values totals_;
};

/// Few results of much input leave a device idle, so those are split sooner.
std::int64_t chunk_budget(const Tensor& x, std::int64_t reduced) {
  const std::int64_t results = x.shape().elements() / std::max<std::int64_t>(1, reduced);
  const bool has_teams = graph::can_compute(x) && graph::device_of(x).kind != glsl::DeviceClass::Software;
  if (has_teams)
    return reduced > largest_chunk && x.shape().elements() < 512 * largest_chunk ? 4096 : largest_chunk;
  return results < 64 && reduced > 2048 ? 256 : largest_chunk;
}

Shape chunk_for(const Tensor& x, const AxisSet& axes) {
  Shape chunk = x.shape();
  for (int axis = 0; axis < chunk.rank(); ++axis) {
    if (!axes[axis]) chunk[axis] = 1;
  }
  if (x.shape().elements() == 0) return chunk;
  std::int64_t budget = chunk_budget(x, chunk.elements());
  for (int axis = chunk.rank() - 1; axis >= 0; --axis) {
    // A power of two, so that no step of a loop straddles two chunks.
    if (chunk[axis] > budget) chunk[axis] = budget < 4 ? 1 : power_of_two_below(budget);
    budget /= chunk[axis];
  }
  return chunk;
}

Schedules team_schedules(const glsl::Device& device, const Shape& shape, const Shape& chunk) {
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
                         .team_is_adjacent = is_along_rows});
  };
  const std::int64_t largest =
      power_of_two_below(std::min<std::int64_t>({256, steps, device.group_invocations}));
  for (std::int64_t team = 4; team <= largest; team *= 2) add(team);
  // Reading a row takes a whole warp to be fast, however many rows there are.
  const std::int64_t best = std::max<std::int64_t>(team_for(shape.elements() / 16, steps, largest),
                                                   is_along_rows && steps >= 64 ? 32 : 1);
  prefer(schedules,
         best < 4 || device.kind == glsl::DeviceClass::Software ? "plain" : fmt::format("team-{}", best));
  return schedules;
}

}  // namespace

Value identity_of(Fold fold, DType dtype) {
  if (fold == Fold::Sum || fold == Fold::Product) {
    return convert(Value(fold == Fold::Sum ? 0 : 1), is_float(dtype) ? glsl::Type::Float : glsl::Type::Int);
  }
  const float infinity = std::numeric_limits<float>::infinity();
  if (dtype == DType::Bool || dtype == DType::UInt8)
    return fold == Fold::Greatest ? 0 : (dtype == DType::Bool ? 1 : 255);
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

Tensor reduce(const std::string& op, const Tensor& x, const Reduction& reduction, DType dtype) {
  const DType value_dtype = reduction.gives_position ? x.dtype() : dtype;
  const DType partial_dtype = is_float(value_dtype) ? DType::Float32 : value_dtype;
  std::vector<Tensor> inputs{x};
  for (bool is_last = false; !is_last;) {
    const Shape& from = inputs[0].shape();
    const Shape chunk = chunk_for(inputs[0], reduction.axes);
    is_last = true;
    for (int axis = 0; axis < from.rank(); ++axis)
      is_last = is_last && (!reduction.axes[axis] || chunk[axis] == from[axis]);
    Shape shape;
    for (int axis = 0; axis < from.rank(); ++axis) {
      if (!reduction.axes[axis] || !is_last) {
        shape.push_back(ceil_div(from[axis], chunk[axis]));
      } else if (reduction.keep_dims) {
        shape.push_back(1);
      }
    }
    const Stage stage{reduction, chunk, value_dtype, is_last};
    const auto reads = static_cast<double>(from.elements()) /
                       static_cast<double>(std::max<std::int64_t>(1, shape.elements()));
    glsl::Kernel kernel = glsl::block_kernel(
        op, {.cost = reads, .reads = reads, .keeps_float32 = true, .flops = reads},
        [stage](Invocation& in, const Block& block) { return StageWriter(stage, in, block).write(); });
    kernel = tuned(std::move(kernel), {.schedules = [=](const glsl::Device& device) {
                     return team_schedules(device, shape, chunk);
                   }});
    std::vector<DType> dtypes{is_last ? dtype : partial_dtype};
    if (reduction.gives_position && !is_last) dtypes.push_back(DType::Int32);
    inputs = graph::apply(std::move(kernel), inputs, shape, dtypes);
  }
  return inputs[0];
}

}  // namespace tessera::ops
