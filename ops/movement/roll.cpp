#include <tessera/ops/movement.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using namespace ops;

namespace {

struct Roll {
  static constexpr std::string_view name = "roll";
  int axis;
  std::int64_t first;  ///< The input's element that comes first.

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    return remap(name, [*this](const glsl::Index& at, const Shape& from) {
      return with_coord(at, axis, (at[axis] + first) % from[axis]);
    });
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    Placement placement = in_place(op, input);
    placement.axes[axis].exact = false;
    placement.axes[axis].obstacle = crops;
    return placement;
  }
};

}  // namespace

Tensor roll(const Tensor& x, std::int64_t shift, int axis) {
  axis = normalize_axis(Roll::name, axis, x.shape());
  const std::int64_t size = x.shape()[axis];
  if (size == 0 || shift % size == 0) return x;
  return graph::make(Roll{axis, (size - shift % size) % size}, {x});
}

OpEntries ops::roll_entries() {
  using enum Parameter::Kind;
  return {
      {"roll",
       "Shifts along an axis, by default the last, and wraps",
       {required(Integer, "shift"), optional(Integer, "axis")},
       [](First x, Rest a) -> OpResults {
         return roll(x, a.integers("shift").front(), a.integer("axis", -1));
       },
       Effect::Moves},
  };
}

}  // namespace tessera
