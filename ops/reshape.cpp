// Ops that keep elements in their order: reshaping, broadcasting, tiling and slicing.

#include <algorithm>
#include <optional>

#include <tessera/ops/movement.hpp>

#include "ops/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using namespace ops;

namespace {

/// Each is a tensor, which takes host memory even if it is empty.
constexpr std::int64_t max_even_pieces = 1 << 16;

/// Where element `at` of `to` is in `from`. Each shortest run of axes that holds as many elements in both
/// shapes is converted by itself, so an axis that the reshape leaves alone costs no division.
Index reshaped_index(const Index& at, const Shape& to, const Shape& from) {
  Index source;
  int to_axis = 0;
  for (int from_axis = 0; from_axis < from.rank();) {
    Shape run = {from[from_axis++]};
    Coord position;
    for (std::int64_t covered = 1; covered != run.elements();) {
      if (covered > run.elements()) {
        run.push_back(from[from_axis++]);
        continue;
      }
      if (to[to_axis] != 1) position = position * to[to_axis] + at[to_axis];
      covered *= to[to_axis++];
    }
    const Index part = glsl::unflatten(position, run);
    source.insert(source.end(), part.begin(), part.end());
  }
  return source;
}

Tensor view_as(std::string_view op, const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  const auto source = [shape](const Index& at, const Shape& from) { return reshaped_index(at, shape, from); };
  return remap(op, x, shape, source, {.cost = 0, .contiguous_from = 0});
}

/// What a slice takes of one axis.
struct Progression {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t count = 0;
};

Progression resolve(const Slice& range, std::int64_t size) {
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

/// Where a slice starts in row-major order, if it is one run of elements.
std::optional<std::int64_t> contiguous_start(const Shape& from, const Shape& to, const Shape& first,
                                             const Shape& step) {
  std::int64_t start = 0;
  bool spans_rows = false;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (step[axis] != 1 || (spans_rows && to[axis] != from[axis])) return std::nullopt;
    spans_rows = spans_rows || to[axis] != 1;
    start = start * from[axis] + first[axis];
  }
  return start;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  const auto unknown = std::ranges::count(shape, -1);
  require(unknown <= 1 && std::ranges::all_of(shape, [](std::int64_t size) { return size >= -1; }),
          "reshape: in the shape {}, only one size may be negative, and it must be -1", shape);
  const std::int64_t elements = x.shape().elements();
  Shape result = shape;
  const auto axis = static_cast<int>(std::ranges::find(shape, -1) - shape.begin());
  if (unknown == 1) result[axis] = 1;
  check_shape("reshape", result);
  if (unknown == 1) {
    require(result.elements() != 0, "reshape: the -1 in {} could be any size, since another is 0; give it",
            shape);
    result[axis] = elements / result.elements();
  }
  require(result.elements() == elements,
          "reshape: the input {} has {} elements, which do not fill the shape {}", x.shape(), elements,
          shape);
  return view_as("reshape", x, result);
}

Tensor squeeze(const Tensor& x, const AxesOrAll& axes) {
  const AxisSet named = axis_set("squeeze", axes, x.shape());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t size = x.shape()[axis];
    require(size == 1 || !named[axis] || !axes.list(), "squeeze: axis {} of the input {} has size {}, not 1",
            axis, x.shape(), size);
    if (size != 1 || !named[axis]) shape.push_back(size);
  }
  return view_as("squeeze", x, shape);
}

Tensor unsqueeze(const Tensor& x, const Axes& axes) {
  const int rank = x.rank() + static_cast<int>(axes.size());
  AxisSet added;
  for (const int axis : axes) added.set(normalize_new_axis("unsqueeze", axis, rank));
  require(added.count() == axes.size(), "unsqueeze: axes {} name an axis of the rank-{} result twice",
          to_string(axes), rank);
  Shape shape;
  for (int axis = 0, kept = 0; axis < rank; ++axis) shape.push_back(added[axis] ? 1 : x.shape()[kept++]);
  return view_as("unsqueeze", x, shape);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  check_shape("broadcast_to", shape);
  require(broadcasts_to(x.shape(), shape),
          "broadcast_to: the input {} does not broadcast to {}; from the last axis on, its sizes must be "
          "equal or 1",
          x.shape(), shape);
  if (shape.elements() == x.shape().elements()) return view_as("broadcast_to", x, shape);
  return remap("broadcast_to", x, shape, &glsl::broadcast_index, {.elementwise = true, .cost = 0});
}

Tensor tile(const Tensor& x, const Shape& repeats) {
  require(repeats.rank() == x.rank(), "tile: repeats has {} entries but the input {} has rank {}",
          repeats.rank(), x.shape(), x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    require(repeats[axis] >= 0, "tile: repeats {} has a negative count", repeats);
    shape.push_back(multiply_sizes("tile", x.shape()[axis], repeats[axis]));
  }
  if (shape == x.shape()) return x;
  return remap("tile", x, shape, [shape](Index at, const Shape& from) {
    for (int axis = 0; axis < from.rank(); ++axis) {
      if (shape[axis] != from[axis]) at[axis] = at[axis] % from[axis];
    }
    return at;
  });
}

Tensor tile(const Tensor& x, const Tensor& repeats) {
  require_integer("tile", "repeats", repeats);
  require(repeats.rank() == 1, "tile: repeats has the shape {}, but must have rank 1", repeats.shape());
  require(repeats.shape()[0] == x.rank(), "tile: repeats has {} entries but the input {} has rank {}",
          repeats.shape()[0], x.shape(), x.rank());
  return tile(x, Shape(repeats.eval_on_host().read<std::int64_t>()));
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
    const Progression taken = resolve(range, x.shape()[axis]);
    shape.push_back(taken.count);
    first.push_back(taken.first);
    step.push_back(taken.step);
  }
  const std::optional start = contiguous_start(x.shape(), shape, first, step);
  if (start && shape == x.shape()) return x;
  const auto source = [first, step](Index at, const Shape& from) {
    for (int axis = 0; axis < from.rank(); ++axis) at[axis] = at[axis] * step[axis] + first[axis];
    return at;
  };
  return remap("slice", x, shape, source, {.cost = 0, .contiguous_from = start});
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

}  // namespace tessera
