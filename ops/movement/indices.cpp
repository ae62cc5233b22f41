#include "ops/movement/indices.hpp"

namespace tessera::ops {

void check_indices(std::string_view op, const Tensor& x, const Tensor& indices) {
  require_same_engine(op, {x, indices});
  require_integer(op, "indices", indices);
}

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

}  // namespace tessera::ops
