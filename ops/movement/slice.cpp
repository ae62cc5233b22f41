#include "ops/movement/slice.hpp"

// Ops that step through each axis: slices, splits and flips.

#include <algorithm>
#include <optional>

#include <tessera/ops/movement.hpp>

#include "engine/graph/rewrite.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Index;
using namespace ops;

namespace {

/// Each is a tensor, which takes host memory even if it is empty.
constexpr std::int64_t max_even_pieces = 1 << 16;

/// What a slice takes of one axis.
struct Progression {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t count = 0;
};

Progression taken_by(const Slice& range, std::int64_t size) {
  const bool forward = range.step > 0;
  const std::int64_t low = forward ? 0 : -1;
  const std::int64_t high = low + size;
  const auto place = [&](std::int64_t position) {
    return std::clamp(position < 0 ? position + size : position, low, high);
  };
  const std::int64_t first = range.start ? place(*range.start) : (forward ? low : high);
  const std::int64_t stop = range.stop ? place(*range.stop) : (forward ? high : low);
  if (forward ? stop <= first : stop >= first) return {};
  const std::int64_t count = (stop - first - (forward ? 1 : -1)) / range.step + 1;
  return {.first = first, .step = count == 1 ? 1 : range.step, .count = count};
}

struct SliceOp {
  static constexpr std::string_view name = "slice";
  Shape first;
  Shape step;
  Shape count;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const { return {count, inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    return remap(name, [first = first, step = step](Index at, const Shape& from) {
      for (int axis = 0; axis < from.rank(); ++axis) at[axis] = at[axis] * step[axis] + first[axis];
      return at;
    });
  }
  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const {
    Placement placement = in_place(op, 0);
    for (int axis = 0; axis < count.rank(); ++axis) {
      if (count[axis] != op[0].shape()[axis] || step[axis] != 1)
        placement.axes[axis] = stepped(axis, first[axis], step[axis]);
    }
    return placement;
  }
  [[nodiscard]] std::optional<std::int64_t> view_start(const Tensors& inputs) const {
    const Shape from = inputs[0].shape();
    std::int64_t start = 0;
    bool spans_rows = false;
    for (int axis = 0; axis < from.rank(); ++axis) {
      if (step[axis] != 1 || (spans_rows && count[axis] != from[axis])) return std::nullopt;
      spans_rows = spans_rows || count[axis] != 1;
      start = start * from[axis] + first[axis];
    }
    return start;
  }
};

struct Flip {
  static constexpr std::string_view name = "flip";
  AxisSet axes;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    return remap(name, [flipped = axes](Index at, const Shape& shape) {
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (flipped[axis]) at[axis] = shape[axis] - 1 - at[axis];
      }
      return at;
    });
  }
  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const {
    Placement placement = in_place(op, 0);
    for (int axis = 0; axis < op.shape().rank(); ++axis) {
      if (axes[axis]) placement.axes[axis] = stepped(axis, op.shape()[axis] - 1, -1);
    }
    return placement;
  }
};

OpResults slice_by_ranges(First x, Rest a) {
  std::vector<Slice> ranges;
  for (const auto& item : a.items("range")) ranges.push_back(std::get<Slice>(item));
  return slice(x, ranges);
}

}  // namespace

Tensor ops::as_roll(const Tensor& end, const Tensor& rest, int axis) {
  const auto late = graph::match<SliceOp>(end);
  const auto early = graph::match<SliceOp>(rest);
  if (!late || !early || !graph::is_same(late->inputs[0], early->inputs[0])) return {};
  const Tensor& x = late->inputs[0];
  const std::int64_t shift = rest.shape()[axis];
  const Shape origin = Shape::filled(x.rank(), 0);
  const Shape ones = Shape::filled(x.rank(), 1);
  if (early->op.first != origin || late->op.first != with_size(origin, axis, shift) ||
      early->op.step != ones || late->op.step != ones ||
      end.shape() != with_size(x.shape(), axis, x.shape()[axis] - shift))
    return {};
  return roll(x, -shift, axis);
}

Tensor flip(const Tensor& x, const AxesOrAll& axes) {
  return graph::make(Flip{axis_set("flip", axes, x.shape())}, {x});
}

Tensor slice(const Tensor& x, const std::vector<Slice>& slices) {
  require(std::ssize(slices) <= x.rank(), "slice: there are {} slices but the input {} has rank {}",
          slices.size(), x.shape(), x.rank());
  Shape shape;
  Shape first;
  Shape step;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Slice range = axis < std::ssize(slices) ? slices[axis] : Slice{};
    require(range.step != 0, "slice: the step along axis {} of the input {} is 0", axis, x.shape());
    const Progression taken = taken_by(range, x.shape()[axis]);
    shape.push_back(taken.count);
    first.push_back(taken.first);
    step.push_back(taken.step);
  }
  if (shape == x.shape() && step == Shape::filled(x.rank(), 1)) return x;
  return graph::make(SliceOp{first, step, shape}, {x});
}

Tensor slice(const Tensor& x, int axis, const Slice& range) {
  std::vector<Slice> slices(normalize_axis("slice", axis, x.shape()));
  slices.push_back(range);
  return slice(x, slices);
}

std::vector<Tensor> split(const Tensor& x, const std::vector<std::int64_t>& sizes, int axis) {
  const std::int64_t whole = x.shape()[normalize_axis("split", axis, x.shape())];
  std::vector<Tensor> pieces;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    require(size >= 0, "split: piece {} has the negative size {}", pieces.size(), size);
    const std::int64_t stop = add_sizes("split", start, size);
    pieces.push_back(slice(x, axis, {start, stop}));
    start = stop;
  }
  require(start == whole, "split: the sizes add up to {}, but axis {} of the input {} has size {}", start,
          axis, x.shape(), whole);
  return pieces;
}

std::vector<Tensor> split_evenly(const Tensor& x, std::int64_t count, int axis) {
  const std::int64_t whole = x.shape()[normalize_axis("split_evenly", axis, x.shape())];
  if (count > max_even_pieces) {
    fail(ErrorCode::LimitExceeded,
         "split_evenly: {} pieces pass the limit of {}; slice those that are needed", count, max_even_pieces);
  }
  require(count > 0 && whole % count == 0,
          "split_evenly: axis {} of the input {} does not divide into {} pieces; give split their sizes",
          axis, x.shape(), count);
  return split(x, std::vector(count, whole / count), axis);
}

OpEntries ops::slice_entries() {
  using enum Parameter::Kind;
  return {
      {"flip",
       "Reverses axes, by default all",
       {optional(Integer, "axis").list()},
       [](First x, Rest a) -> OpResults { return flip(x, a.axes_or_all("axis")); },
       Effect::Moves},
      {"slice",
       "Takes a range of each of the first axes",
       {required(Range, "range").list()},
       slice_by_ranges,
       Effect::Moves},
      several({"split",
               "Cuts an axis into pieces of these sizes",
               {required(Integer, "size").list(), named(Integer, "axis")},
               [](First x, Rest a) -> OpResults { return split(x, a.integers("size"), a.integer("axis")); }}),
      several({"split_evenly",
               "Cuts an axis into equal pieces",
               {required(Integer, "count"), named(Integer, "axis")},
               [](First x, Rest a) -> OpResults {
                 return split_evenly(x, a.integer("count"), a.integer("axis"));
               }}),
  };
}

}  // namespace tessera
