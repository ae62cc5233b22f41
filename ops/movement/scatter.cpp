// A shader cannot choose where it writes, so each element looks for its updates. Only sums in any order
// can be drawn instead, as points that blend.

#include <algorithm>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "engine/plan/profile.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/movement/indices.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

constexpr int nowhere = -1;

/// Updates that land along one axis. Their `targets` are positions along it or `nowhere`, and broadcast to
/// them.
struct Scatter {
  std::string_view op;
  Tensor targets;
  Tensor updates;
  int axis = 0;
  ScatterMode mode = ScatterMode::Replace;
};

Value combine(ScatterMode mode, const Value& earlier, const Value& later) {
  switch (mode) {
    case ScatterMode::Add:
    case ScatterMode::AddInAnyOrder:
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

Tensor scatter_by_blending(const Tensor& x, const Scatter& scatter) {
  const auto function = [axis = scatter.axis](Invocation& in, const Block& block) {
    const Index& update = block.elements.front();
    glsl::Values results{in.read(0, update)};
    for (int i = 0; i < std::ssize(update); ++i)
      results.push_back(i == axis ? read_broadcast(in, 1, update) : to_value(update[i]));
    return results;
  };
  const double reads =
      static_cast<double>(scatter.updates.shape().elements()) / static_cast<double>(x.shape().elements());
  const glsl::Traits traits{.reads = reads, .keeps_float32 = true, .scatters = true, .flops = 16 * reads};
  const Tensor sums = graph::apply(glsl::block_kernel(scatter.op, traits, function),
                                   {scatter.updates, scatter.targets}, x.shape(), DType::Float32);
  return cast(x + sums, x.dtype());
}

Tensor apply_scatter(const DeviceProfile& device, const Tensor& x, Scatter scatter) {
  if (scatter.mode == ScatterMode::AddInAnyOrder && is_float(x.dtype()) && device.adds_by_blending())
    return scatter_by_blending(x, scatter);
  // Sorting takes a pass for each doubling of the updates, so it only pays for much work.
  const std::int64_t count = scatter.updates.shape()[scatter.axis];
  if (count <= 32 || (count <= 256 && count * x.shape().elements() <= 1 << 20))
    return scatter_by_trying(x, scatter);
  scatter = sorted(std::move(scatter));
  return scatter_by_search(x, scatter.mode == ScatterMode::Replace ? scatter : accumulated(scatter));
}

/// Its inputs are x, the indices and the updates, as are those of the next.
struct ScatterElements {
  static constexpr std::string_view name = "scatter_elements";
  int axis;
  ScatterMode mode;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [size = op.shape()[axis]](Invocation& in, const Index& at) {
      IndexChecker checker;
      const Coord position = checker.position(in.read(0, at), size);
      return select(checker.in_range(), to_value(position), nowhere);
    };
    const Tensor targets = graph::apply(glsl::map_kernel(name, {.elementwise = true, .cost = 4}, map),
                                        {op[1]}, op[1].shape(), DType::Int32);
    return apply_scatter(op.device, op[0], {name, targets, op[2], axis, mode});
  }
};

struct ScatterNd {
  static constexpr std::string_view name = "scatter_nd";
  ScatterMode mode;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  /// As a scatter of the rows of a matrix.
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const Tensor& x = op[0];
    const Tensor& indices = op[1];
    const Tensor& updates = op[2];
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
    const Tensor targets =
        depth == 0 ? zeros(x.engine(), {count, 1}, DType::Int32)
                   : graph::apply(glsl::map_kernel(name, {.cost = 4 * reads, .reads = reads}, map),
                                  {reshape(indices, {count, depth})}, {count, 1}, DType::Int32);
    const Tensor rows = reshape(x, {indexed.elements(), width});
    return reshape(apply_scatter(op.device, rows, {name, targets, reshape(updates, {count, width}), 0, mode}),
                   x.shape());
  }
};

/// `expected` is the shape that the updates must have.
template <class Op>
Tensor scatter_with(const Op& op, const Tensor& x, const Tensor& indices, const Tensor& updates,
                    const Shape& expected) {
  require_same_engine(op.name, {x, updates});
  require(updates.shape() == expected,
          "{}: the updates are {}, but the input {} and the indices {} call for {}", op.name, updates.shape(),
          x.shape(), indices.shape(), expected);
  if (!is_complex(x)) require_real(op.name, updates);
  if (x.shape().elements() == 0 || expected.elements() == 0) return x;
  require(!is_complex(x) || op.mode == ScatterMode::Replace || op.mode == ScatterMode::Add ||
              op.mode == ScatterMode::AddInAnyOrder,
          "{}: the input {} is complex64, which can only be replaced or added to", op.name, x.shape());
  return graph::make(op, {x, indices, cast(updates, x.dtype())});
}

}  // namespace

Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                        ScatterMode mode) {
  axis = check_element_indices(ScatterElements::name, x, indices, axis);
  return scatter_with(ScatterElements{axis, mode}, x, indices, updates, indices.shape());
}

Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Tensor& updates, ScatterMode mode) {
  return scatter_with(ScatterNd{mode}, x, indices, updates, picked_shape(ScatterNd::name, x, indices, 0));
}

OpEntries ops::scatter_entries() {
  using enum Parameter::Kind;
  const Parameter mode = choice("mode", {"replace", "add", "multiply", "min", "max", "add_in_any_order"});
  return {
      {"scatter_elements",
       "x with updates at indices along an axis",
       {required(File, "indices"), required(File, "updates"), named(Integer, "axis"), mode},
       [](First x, Rest a) -> OpResults {
         return scatter_elements(x, a.tensor("indices"), a.tensor("updates"), a.integer("axis"),
                                 a.choice("mode", ScatterMode::Replace));
       }},
      {"scatter_nd",
       "x with a slice of updates at each row of indices",
       {required(File, "indices"), required(File, "updates"), mode},
       [](First x, Rest a) -> OpResults {
         return scatter_nd(x, a.tensor("indices"), a.tensor("updates"),
                           a.choice("mode", ScatterMode::Replace));
       }},
  };
}

}  // namespace tessera
