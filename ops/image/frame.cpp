#include "ops/image/frame.hpp"

#include "ops/image/picture.hpp"
#include "ops/support/placements.hpp"

namespace tessera::ops {

using glsl::Index;
using glsl::Invocation;

Lowered Frame::lower(const Lowering& /*op*/) const {
  const auto map = [box = box, shift = shift](Invocation& in, const Index& at) {
    Index in_box = at;
    Index source = at;
    for (int axis = 0; axis < shift.rank(); ++axis) {
      in_box[axis] = at[axis] - box.start[axis];
      source[axis] = at[axis] - shift[axis];
    }
    return select(inside(in_box, box.size), in.read(0, source), in.read(1, {}));
  };
  return glsl::map_kernel(name, {.cost = 0}, map);
}

Placement Frame::place(const Signature& op, int input) const {
  Placement placement = in_place(op, input);
  for (int axis = 0; axis < shape.rank() && input == 0; ++axis) {
    if (box.size[axis] != shape[axis]) placement.axes[axis] = stepped(axis, -shift[axis], 1);
  }
  return placement;
}

Tensor framed(const Frame& frame, const Tensor& x, float fill) {
  return graph::make(frame, {x, graph::scalar(x.engine(), round_to(fill, x.dtype()), x.dtype())});
}

}  // namespace tessera::ops
