#include <tessera/ops/creation.hpp>
#include <tessera/ops/indexing.hpp>

#include "ops/movement/indices.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// `source(in, checker, at)` gives the element of x, which is input 0, by reading the indices, which are
/// input 1.
template <class Source>
Lowered gather_by(std::string_view name, const Lowering& op, const Source& source) {
  if (op[0].shape().elements() == 0) return zeros(op[0].engine(), op.shape(), op.dtype());
  const auto map = [source](Invocation& in, const Index& at) {
    IndexChecker checker;
    const Value element = in.read(0, source(in, checker, at));
    return select(checker.in_range(), element, math::zero_like(element));
  };
  return glsl::map_kernel(name, {.cost = 4, .keeps_range = true}, map);
}

TensorType gathered(std::string_view name, const Tensor& x, const Shape& shape) {
  check_shape(name, shape);
  return {shape, x.dtype()};
}

struct Gather {
  static constexpr std::string_view name = "gather";
  int axis;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    check_rank(name, inputs[0].rank() - 1 + inputs[1].rank());
    return gathered(name, inputs[0], replace_axes(inputs[0].shape(), axis, axis + 1, inputs[1].shape()));
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    return gather_by(name, op, [axis = axis](Invocation& in, IndexChecker& checker, Index at) {
      const auto first = at.begin() + axis;
      const auto last = first + in.input_shape(1).rank();
      const Coord position = checker.position(in.read(1, Index(first, last)), in.input_shape(0)[axis]);
      at.insert(at.erase(first, last), position);
      return at;
    });
  }
  [[nodiscard]] std::optional<Placement> place(const Signature& op, int input) const {
    if (input != 0) return std::nullopt;
    Placement placement = unstable::unmoved(op[0].shape(), op[0].shape());
    placement.axes.insert(placement.axes.erase(placement.axes.begin() + axis), op[1].rank(), {});
    // A list of indices leaves the axis where it was, as when channels are put in another order.
    if (op[1].rank() == 1)
      placement.axes[axis] = {.from = axis, .exact = false, .obstacle = Placement::reads_all};
    return placement;
  }
};

struct GatherElements {
  static constexpr std::string_view name = "gather_elements";
  int axis;

  static TensorType infer(const Tensors& inputs) { return gathered(name, inputs[0], inputs[1].shape()); }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    return gather_by(name, op, [axis = axis](Invocation& in, IndexChecker& checker, const Index& at) {
      return with_coord(at, axis, checker.position(in.read(1, at), in.input_shape(0)[axis]));
    });
  }
};

struct GatherNd {
  static constexpr std::string_view name = "gather_nd";
  int batch_axes;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    return gathered(name, inputs[0], picked_shape(name, inputs[0], inputs[1], batch_axes));
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    return gather_by(
        name, op, [batch_axes = batch_axes](Invocation& in, IndexChecker& checker, const Index& at) {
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
};

}  // namespace

Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  check_indices("gather", x, indices);
  return graph::make(Gather{normalize_axis("gather", axis, x.shape())}, {x, indices});
}

Tensor gather_elements(const Tensor& x, const Tensor& indices, int axis) {
  return graph::make(GatherElements{check_element_indices("gather_elements", x, indices, axis)},
                     {x, indices});
}

Tensor gather_nd(const Tensor& x, const Tensor& indices, int batch_axes) {
  return graph::make(GatherNd{batch_axes}, {x, indices});
}

OpEntries ops::gather_entries() {
  using enum Parameter::Kind;
  return {
      {"gather",
       "The slices along an axis that indices pick",
       {required(File, "indices"), named(Integer, "axis")},
       [](First x, Rest a) -> OpResults { return gather(x, a.tensor("indices"), a.integer("axis")); }},
      {"gather_elements",
       "An element for each index, picked along an axis",
       {required(File, "indices"), named(Integer, "axis")},
       [](First x, Rest a) -> OpResults {
         return gather_elements(x, a.tensor("indices"), a.integer("axis"));
       }},
      {"gather_nd",
       "A slice for each row of indices",
       {required(File, "indices"), named(Integer, "batch_axes")},
       [](First x, Rest a) -> OpResults {
         return gather_nd(x, a.tensor("indices"), a.integer("batch_axes"));
       }},
  };
}

}  // namespace tessera
