// Ops that give the same elements another shape.

#include <algorithm>

#include <tessera/ops/movement.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using namespace ops;

namespace {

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

Placement reshaped_placement(const Shape& from, const Shape& to) {
  Placement placement{std::vector<Placement::Axis>(to.rank())};
  if (to.elements() == 0) return placement;
  // From the inside: an axis survives if it keeps its size, and the elements that each of its steps passes.
  std::int64_t from_stride = 1;
  std::int64_t to_stride = 1;
  for (int source = from.rank() - 1, axis = to.rank() - 1; source >= 0 && axis >= 0;) {
    const std::int64_t from_end = from_stride * from[source];
    const std::int64_t to_end = to_stride * to[axis];
    if (from_stride == to_stride && from_end == to_end) {
      placement.axes[axis].from = source;
    } else if (from_end == to_end && from[source] > 1 && to[axis] > 1) {
      // It has gained or lost a factor at its inner end, as in a pixel shuffle.
      placement.axes[axis] = rescaled(source, from[source], to[axis]);
      placement.axes[axis].exact = false;
    }
    if (from_end <= to_end) from_stride *= from[source--];
    if (to_end <= from_end) to_stride *= to[axis--];
  }
  return placement;
}

struct Reshape {
  std::string_view name;
  Shape shape;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const { return {shape, inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    return remap(name,
                 [to = shape](const Index& at, const Shape& from) { return reshaped_index(at, to, from); });
  }
  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const {
    return reshaped_placement(op[0].shape(), shape);
  }
  static std::optional<std::int64_t> view_start(const Tensors& /*inputs*/) { return 0; }
};

Tensor view_as(std::string_view op, const Tensor& x, const Shape& shape) {
  return shape == x.shape() ? x : graph::make(Reshape{op, shape}, {x});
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

OpEntries ops::reshape_entries() {
  using enum Parameter::Kind;
  return {
      {"reshape",
       "The same elements in another shape, in which one size may be -1",
       {optional(Integer, "size").list()},
       [](First x, Rest a) -> OpResults { return reshape(x, Shape(a.integers("size"))); },
       Effect::Moves},
      {"squeeze",
       "Drops axes of size 1, by default all",
       {optional(Integer, "axis").list()},
       [](First x, Rest a) -> OpResults { return squeeze(x, a.axes_or_all("axis")); },
       Effect::Moves},
      {"unsqueeze",
       "Adds axes of size 1",
       {required(Integer, "axis").list()},
       [](First x, Rest a) -> OpResults { return unsqueeze(x, a.axes("axis")); },
       Effect::Moves},
  };
}

}  // namespace tessera
