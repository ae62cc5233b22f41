#include <algorithm>
#include <limits>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/element_loop.hpp"
#include "ops/elementwise.hpp"
#include "ops/remap.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// Turns users' indices into positions, and notes whether all were in range.
class IndexChecker {
 public:
  /// The position is within the axis, whatever the index.
  Coord position(const Value& index, std::int64_t size) {
    using Limits = std::numeric_limits<std::int32_t>;
    const Coord given = to_coord(math::saturated(index), {Limits::min(), Limits::max()});
    const Coord counted = choose(given < 0, given + size, given);
    in_range_ = in_range_ && inside(counted, size);
    return clamp(counted, 0, size - 1);
  }
  [[nodiscard]] const Value& in_range() const { return in_range_; }

 private:
  Value in_range_ = true;
};

/// `source(in, checker, at)` gives the element of `x`, which is input 0, by reading `indices`, which is
/// input 1.
template <class Source>
Tensor gather_from(const std::string& op, const Tensor& x, const Tensor& indices, const Shape& shape,
                   const Source& source) {
  check_shape(op, shape);
  if (x.shape().elements() == 0) return zeros(x.engine(), shape, x.dtype());
  const auto map = [source](Invocation& in, const Index& at) {
    IndexChecker checker;
    const Value element = in.read(0, source(in, checker, at));
    return select(checker.in_range(), element, math::zero_like(element));
  };
  return graph::apply(glsl::map_kernel(op, {.cost = 4, .keeps_range = true}, map), {x, indices}, shape,
                      x.dtype());
}

void check_indices(std::string_view op, const Tensor& x, const Tensor& indices) {
  require_same_engine(op, {x, indices});
  require_integer(op, "indices", indices);
}

/// Returns the axis, counted from the start.
int check_element_indices(std::string_view op, const Tensor& x, const Tensor& indices, int axis) {
  check_indices(op, x, indices);
  axis = normalize_axis(op, axis, x.shape());
  require(indices.rank() == x.rank(), "{}: the indices {} must have the rank of the input {}", op,
          indices.shape(), x.shape());
  for (int other = 0; other < x.rank(); ++other) {
    require(other == axis || indices.shape()[other] <= x.shape()[other],
            "{}: the indices {} are larger than the input {} along axis {}; only axis {} may be", op,
            indices.shape(), x.shape(), other, axis);
  }
  return axis;
}

/// The shape of all the slices of `x` that the rows of `indices` pick.
Shape picked_shape(std::string_view op, const Tensor& x, const Tensor& indices, int batch_axes) {
  check_indices(op, x, indices);
  require(indices.rank() > 0, "{}: the indices have rank 0, but need a last axis to hold positions", op);
  require(batch_axes >= 0 && batch_axes < indices.rank() && batch_axes <= x.rank() &&
              sub_shape(x.shape(), 0, batch_axes) == sub_shape(indices.shape(), 0, batch_axes),
          "{}: the input {} and the indices {} do not share {} batch axes", op, x.shape(), indices.shape(),
          batch_axes);
  const std::int64_t depth = indices.shape()[-1];
  require(depth <= x.rank() - batch_axes,
          "{}: the indices {} have {} positions in a row, but the input {} has {} axes to index", op,
          indices.shape(), depth, x.shape(), x.rank() - batch_axes);
  const int indexed_end = batch_axes + static_cast<int>(depth);
  check_rank(op, indices.rank() - 1 + x.rank() - indexed_end);
  return replace_axes(x.shape(), 0, indexed_end, sub_shape(indices.shape(), 0, indices.rank() - 1));
}

// ---- Scattering. A shader cannot choose where it writes, so each element looks for its updates.

constexpr int nowhere = -1;

/// Updates that land along one axis. Their `targets` are positions along it or `nowhere`, and broadcast to
/// them.
struct Scatter {
  std::string op;
  Tensor targets;
  Tensor updates;
  int axis = 0;
  ScatterMode mode = ScatterMode::Replace;
};

Value combine(ScatterMode mode, const Value& earlier, const Value& later) {
  switch (mode) {
    case ScatterMode::Add:
      return earlier + later;
    case ScatterMode::Multiply:
      return earlier * later;
    case ScatterMode::Min:
      return min(earlier, later);
    case ScatterMode::Max:
      return max(earlier, later);
    case ScatterMode::Replace:
      break;
  }
  return later;
}

// The inputs of the kernels below.
constexpr int targets_input = 0;
constexpr int updates_input = 1;
constexpr int base_input = 2;

Value target_of(Invocation& in, const Index& update) { return read_broadcast(in, targets_input, update); }

/// `element` after update number `which` of its line, if there is one and it lands there.
Value after_update(Invocation& in, const Index& at, int axis, ScatterMode mode, const Coord& which,
                   const Value& element) {
  const Index update = with_coord(at, axis, which);
  const Value lands = equal(target_of(in, update), to_value(at[axis]));
  const Value updated = combine(mode, element, in.read(updates_input, update));
  return select(lands && inside(update, in.input_shape(updates_input)), updated, element);
}

/// Each element tries every update of its line.
Tensor scatter_by_trying(const Tensor& x, const Scatter& scatter) {
  const auto function = [axis = scatter.axis, mode = scatter.mode, dtype = x.dtype()](Invocation& in,
                                                                                      const Block& block) {
    glsl::Values results = fold_each(
        in, block, {0, in.input_shape(updates_input)[axis]},
        [&](const Index& at) { return in.read(base_input, at); },
        [&](const Index& at, const Coord& which, const Value& element) {
          return after_update(in, at, axis, mode, which, element);
        });
    for (Value& result : results) result = narrow(result, dtype);
    return results;
  };
  const auto reads = static_cast<double>(scatter.updates.shape()[scatter.axis]);
  return graph::apply(glsl::block_kernel(scatter.op, {.reads = reads}, function),
                      {scatter.targets, scatter.updates, x}, x.shape(), x.dtype());
}

/// The same updates in the order of their targets. Those of one target keep their order.
Scatter sorted(Scatter scatter) {
  const int axis = scatter.axis;
  const Selection order =
      top_k(scatter.targets, scatter.targets.shape()[axis], {.axis = axis, .largest = false});
  const auto map = [axis](Invocation& in, const Index& at) {
    const Coord source = to_coord(read_broadcast(in, 0, at), {0, in.output_shape()[axis] - 1});
    return in.read(1, with_coord(at, axis, source));
  };
  scatter.targets = order.values;
  scatter.updates = graph::apply(glsl::map_kernel(scatter.op, {}, map), {order.indices, scatter.updates},
                                 scatter.updates.shape(), scatter.updates.dtype());
  return scatter;
}

/// Of sorted updates, makes each stand for all of its target up to itself. Each pass reaches `radix` times as
/// far.
Scatter accumulated(Scatter scatter) {
  constexpr std::int64_t radix = 8;
  const Shape shape = scatter.updates.shape();
  const DType dtype = scatter.updates.dtype() == DType::Float16 ? DType::Float32 : scatter.updates.dtype();
  for (std::int64_t stride = 1; stride < shape[scatter.axis]; stride *= radix) {
    const std::int64_t steps = std::min(radix, ceil_div(shape[scatter.axis], stride));
    const auto function = [axis = scatter.axis, mode = scatter.mode, stride, steps, dtype](
                              Invocation& in, const Block& block) {
      glsl::Values results = fold_each(
          in, block, {1, steps}, [&](const Index& at) { return in.read(updates_input, at); },
          [&](const Index& at, const Coord& step, const Value& total) {
            const Index earlier = with_coord(at, axis, at[axis] - step * stride);
            const Value own_target = target_of(in, at);
            const Value joins = earlier[axis] >= 0 && equal(target_of(in, earlier), own_target);
            return select(joins, combine(mode, in.read(updates_input, earlier), total), total);
          });
      for (Value& result : results) result = narrow(result, dtype);
      return results;
    };
    scatter.updates =
        graph::apply(glsl::block_kernel(scatter.op, {.reads = radix, .keeps_float32 = true}, function),
                     {scatter.targets, scatter.updates}, shape, dtype);
  }
  return scatter;
}

/// Each element searches sorted updates for the last of its own.
Tensor scatter_by_search(const Tensor& x, const Scatter& scatter) {
  const auto function = [axis = scatter.axis, mode = scatter.mode, dtype = x.dtype()](Invocation& in,
                                                                                      const Block& block) {
    const std::vector<Coord> counts =
        count_each(in, block, in.input_shape(updates_input)[axis], [&](const Index& at, const Coord& which) {
          return target_of(in, with_coord(at, axis, which)) <= to_value(at[axis]);
        });
    glsl::Values results;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const Index& at = block.elements[i];
      results.push_back(
          narrow(after_update(in, at, axis, mode, counts[i] - 1, in.read(base_input, at)), dtype));
    }
    return results;
  };
  const double reads = search_steps(scatter.updates.shape()[scatter.axis]) + 1;
  return graph::apply(glsl::block_kernel(scatter.op, {.reads = reads}, function),
                      {scatter.targets, scatter.updates, x}, x.shape(), x.dtype());
}

Tensor apply_scatter(const Tensor& x, Scatter scatter) {
  require(!is_complex(x) || scatter.mode == ScatterMode::Replace || scatter.mode == ScatterMode::Add,
          "{}: the input {} is complex64, which can only be replaced or added to", scatter.op, x.shape());
  scatter.updates = cast(scatter.updates, x.dtype());
  // Sorting takes a pass for each doubling of the updates, so it only pays for much work.
  const std::int64_t count = scatter.updates.shape()[scatter.axis];
  if (count <= 32 || (count <= 256 && count * x.shape().elements() <= 1 << 20))
    return scatter_by_trying(x, scatter);
  scatter = sorted(std::move(scatter));
  return scatter_by_search(x, scatter.mode == ScatterMode::Replace ? scatter : accumulated(scatter));
}

/// Whether there is anything to do.
bool check_updates(std::string_view op, const Tensor& x, const Tensor& indices, const Tensor& updates,
                   const Shape& expected) {
  require_same_engine(op, {x, updates});
  require(updates.shape() == expected,
          "{}: the updates are {}, but the input {} and the indices {} call for {}", op, updates.shape(),
          x.shape(), indices.shape(), expected);
  if (!is_complex(x)) require_real(op, updates);
  return x.shape().elements() > 0 && expected.elements() > 0;
}

}  // namespace

Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  check_indices("gather", x, indices);
  axis = normalize_axis("gather", axis, x.shape());
  check_rank("gather", x.rank() - 1 + indices.rank());
  const Shape shape = replace_axes(x.shape(), axis, axis + 1, indices.shape());
  return gather_from("gather", x, indices, shape, [axis](Invocation& in, IndexChecker& checker, Index at) {
    const auto first = at.begin() + axis;
    const auto last = first + in.input_shape(1).rank();
    const Coord position = checker.position(in.read(1, Index(first, last)), in.input_shape(0)[axis]);
    at.insert(at.erase(first, last), position);
    return at;
  });
}

Tensor gather_elements(const Tensor& x, const Tensor& indices, int axis) {
  axis = check_element_indices("gather_elements", x, indices, axis);
  return gather_from("gather_elements", x, indices, indices.shape(),
                     [axis](Invocation& in, IndexChecker& checker, const Index& at) {
                       return with_coord(at, axis, checker.position(in.read(1, at), in.input_shape(0)[axis]));
                     });
}

Tensor gather_nd(const Tensor& x, const Tensor& indices, int batch_axes) {
  const Shape shape = picked_shape("gather_nd", x, indices, batch_axes);
  return gather_from(
      "gather_nd", x, indices, shape, [batch_axes](Invocation& in, IndexChecker& checker, const Index& at) {
        const auto slice_start = at.begin() + (in.input_shape(1).rank() - 1);
        Index entry(at.begin(), slice_start);
        entry.emplace_back();
        Index source(at.begin(), at.begin() + batch_axes);
        for (int i = 0; i < in.input_shape(1)[-1]; ++i) {
          entry.back() = i;
          source.push_back(checker.position(in.read(1, entry), in.input_shape(0)[batch_axes + i]));
        }
        source.insert(source.end(), slice_start, at.end());
        return source;
      });
}

Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                        ScatterMode mode) {
  const std::string op = "scatter_elements";
  axis = check_element_indices(op, x, indices, axis);
  if (!check_updates(op, x, indices, updates, indices.shape())) return x;
  const auto map = [size = x.shape()[axis]](Invocation& in, const Index& at) {
    IndexChecker checker;
    const Coord position = checker.position(in.read(0, at), size);
    return select(checker.in_range(), to_value(position), nowhere);
  };
  const Tensor targets = graph::apply(glsl::map_kernel(op, {.elementwise = true, .cost = 4}, map), {indices},
                                      indices.shape(), DType::Int32);
  return apply_scatter(x, {op, targets, updates, axis, mode});
}

Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Tensor& updates, ScatterMode mode) {
  const std::string op = "scatter_nd";
  if (!check_updates(op, x, indices, updates, picked_shape(op, x, indices, 0))) return x;
  // As a scatter of the rows of a matrix.
  const std::int64_t depth = indices.shape()[-1];
  const Shape indexed = sub_shape(x.shape(), 0, static_cast<int>(depth));
  const std::int64_t width = x.shape().elements() / indexed.elements();
  const std::int64_t count = updates.shape().elements() / width;
  const auto map = [indexed](Invocation& in, const Index& at) {
    IndexChecker checker;
    Index place;
    for (int axis = 0; axis < indexed.rank(); ++axis)
      place.push_back(checker.position(in.read(0, {at[0], axis}), indexed[axis]));
    return select(checker.in_range(), to_value(flatten(place, indexed)), nowhere);
  };
  const auto reads = static_cast<double>(depth);
  const Tensor targets = depth == 0
                             ? zeros(x.engine(), {count, 1}, DType::Int32)
                             : graph::apply(glsl::map_kernel(op, {.cost = 4 * reads, .reads = reads}, map),
                                            {reshape(indices, {count, depth})}, {count, 1}, DType::Int32);
  const Tensor rows = reshape(x, {indexed.elements(), width});
  return reshape(apply_scatter(rows, {op, targets, reshape(updates, {count, width}), 0, mode}), x.shape());
}

}  // namespace tessera
