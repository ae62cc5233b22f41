#include <algorithm>
#include <span>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/movement/slice.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// Its inputs have one dtype, and none is empty along the axis.
struct Concat {
  std::string_view name;
  int axis;

  [[nodiscard]] TensorType infer(const Tensors& pieces) const {
    std::int64_t size = 0;
    for (const Tensor& piece : pieces) size += piece.shape()[axis];
    const Shape shape = with_size(pieces.front().shape(), axis, size);
    check_shape(name, shape);
    return {shape, pieces.front().dtype()};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    if (std::ssize(op.inputs) > graph::max_kernel_inputs) return as_tree(op.inputs);
    const auto map = [axis = axis](Invocation& in, const Index& at) {
      Value result = in.read(0, at);
      std::int64_t start = 0;
      for (int input = 1; input < in.input_count(); ++input) {
        start += in.input_shape(input - 1)[axis];
        const Value reached = at[axis] >= start;
        if (reached.is_constant() && reached.integer() == 0) break;
        result = select(reached, in.read(input, with_coord(at, axis, at[axis] - start)), result);
      }
      return result;
    };
    return glsl::map_kernel(name, {.cost = 0}, map);
  }

  static Placement place(const Signature& op, int input) { return in_place(op, input); }

  [[nodiscard]] Tensor rewrite(const Tensors& pieces) const {
    return pieces.size() == 2 ? as_roll(pieces[0], pieces[1], axis) : Tensor();
  }

  [[nodiscard]] Tensor of(std::span<const Tensor> pieces) const {
    return pieces.size() == 1 ? pieces.front() : graph::make(*this, {pieces.begin(), pieces.end()});
  }

  /// For more pieces than a kernel can read.
  [[nodiscard]] Tensor as_tree(std::span<const Tensor> pieces) const {
    std::size_t branch = 1;
    while (branch * graph::max_kernel_inputs < pieces.size()) branch *= graph::max_kernel_inputs;
    Tensors branches;
    for (std::size_t first = 0; first < pieces.size(); first += branch)
      branches.push_back(of(pieces.subspan(first, std::min(branch, pieces.size() - first))));
    return of(branches);
  }
};

Tensor promote_and_join(std::string_view op, const std::vector<Tensor>& tensors, int axis) {
  require_same_engine(op, tensors);
  DType dtype = DType::Boolean;
  for (const Tensor& tensor : tensors) dtype = promote(dtype, tensor.dtype());
  std::vector<Tensor> pieces;
  for (const Tensor& tensor : tensors) {
    if (tensor.shape()[axis] > 0) pieces.push_back(cast(tensor, dtype));
  }
  return pieces.empty() ? cast(tensors.front(), dtype) : Concat{op, axis}.of(pieces);
}

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, int axis) {
  require(!tensors.empty(), "concat: the list of tensors is empty");
  const Shape& first = tensors.front().shape();
  axis = normalize_axis("concat", axis, first);
  for (const Tensor& tensor : tensors) {
    require(tensor.rank() == first.rank() && with_size(tensor.shape(), axis, first[axis]) == first,
            "concat: the shapes {} and {} may differ only along axis {}", first, tensor.shape(), axis);
  }
  return promote_and_join("concat", tensors, axis);
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  require(!tensors.empty(), "stack: the list of tensors is empty");
  const Shape& first = tensors.front().shape();
  axis = normalize_new_axis("stack", axis, first.rank() + 1);
  std::vector<Tensor> pieces;
  for (const Tensor& tensor : tensors) {
    require(tensor.shape() == first, "stack: the shapes {} and {} must be equal", first, tensor.shape());
    pieces.push_back(unsqueeze(tensor, {axis}));
  }
  return promote_and_join("stack", pieces, axis);
}

OpEntries ops::concat_entries() {
  using enum Parameter::Kind;
  return {
      {"concat",
       "Joins tensors along an axis",
       {required(File, "others").list(), named(Integer, "axis")},
       [](First x, Rest a) -> OpResults { return concat(a.tensors(x, "others"), a.integer("axis")); }},
      {"stack",
       "Joins tensors along a new axis",
       {required(File, "others").list(), named(Integer, "axis")},
       [](First x, Rest a) -> OpResults { return stack(a.tensors(x, "others"), a.integer("axis")); }},
  };
}

}  // namespace tessera
