#include <algorithm>

#include <tessera/ops/resample.hpp>

#include "ops/image/picture.hpp"

namespace tessera {

using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

struct AffineGrid {
  static constexpr std::string_view name = "affine_grid";
  Shape sizes;
  bool align_corners;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    require_real(name, inputs[0]);
    const Shape& matrices = inputs[0].shape();
    const int axes = sizes.rank();
    require(axes >= 1 && axes <= 3, "{}: the sizes {} must be those of one to three spatial axes", name,
            sizes);
    require(matrices.rank() == 3 && matrices[1] == axes && matrices[2] == axes + 1,
            "{}: the matrices are {}, but the sizes {} call for [N, {}, {}]", name, matrices, sizes, axes,
            axes + 1);
    const Shape shape = replace_axes({matrices[0], axes}, 1, 1, sizes);
    check_shape(name, shape);
    return {shape, float_dtype(inputs[0].dtype())};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [*this, dtype = op.dtype()](Invocation& in, const Index& at) {
      const int axes = sizes.rank();
      Value moved = read_float(in, 0, {at[0], at.back(), axes});
      for (int axis = 0; axis < axes; ++axis) {
        const std::int64_t span = std::max<std::int64_t>(align_corners ? sizes[axis] - 1 : sizes[axis], 1);
        const Value half_steps = to_value(at[1 + axis] * 2 - (sizes[axis] - 1));
        // A point starts with x, which runs along the last axis.
        moved = multiply_add(read_float(in, 0, {at[0], at.back(), axes - 1 - axis}),
                             half_steps * in.ratio(1 / static_cast<double>(span)), moved);
      }
      return narrow(moved, dtype);
    };
    const double reads = sizes.rank() + 1;
    return glsl::map_kernel(
        name, {.cost = 2 * reads, .reads = reads, .keeps_float32 = true, .coordinate_inputs = 1}, map);
  }
};

}  // namespace

Tensor affine_grid(const Tensor& matrices, const Shape& sizes, const AffineGridOptions& options) {
  return graph::make(AffineGrid{sizes, options.align_corners}, {matrices});
}

OpEntries ops::affine_grid_entries() {
  using enum Parameter::Kind;
  return {
      {"affine_grid",
       "A grid for grid_sample, from the matrices [N, 2, 3] in x",
       {required(Integer, "size").list(), flag("align_corners")},
       [](First x, Rest a) -> OpResults {
         return affine_grid(x, Shape(a.integers("size")), {a.has("align_corners")});
       }},
  };
}

}  // namespace tessera
