// Ops that repeat a tensor.

#include <tessera/ops/movement.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Index;
using namespace ops;

namespace {

struct Broadcast {
  static constexpr std::string_view name = "broadcast_to";
  Shape shape;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const { return {shape, inputs[0].dtype()}; }
  static Lowered lower(const Lowering& /*op*/) {
    const auto source = [](const Index& at, const Shape& from) { return broadcast_index(at, from); };
    return remap(name, source, {.elementwise = true, .cost = 0});
  }
  static Placement place(const Signature& op, int input) { return in_place(op, input); }
};

struct Tile {
  static constexpr std::string_view name = "tile";
  Shape repeats;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    Shape shape = inputs[0].shape();
    for (int axis = 0; axis < shape.rank(); ++axis)
      shape[axis] = multiply_sizes(name, shape[axis], repeats[axis]);
    check_shape(name, shape);
    return {shape, inputs[0].dtype()};
  }
  static Lowered lower(const Lowering& op) {
    return remap(name, [shape = op.shape()](Index at, const Shape& from) {
      for (int axis = 0; axis < from.rank(); ++axis) {
        if (shape[axis] != from[axis]) at[axis] = at[axis] % from[axis];
      }
      return at;
    });
  }
  static Placement place(const Signature& op, int input) { return in_place(op, input); }
};

}  // namespace

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  check_shape("broadcast_to", shape);
  require(broadcasts_to(x.shape(), shape),
          "broadcast_to: the input {} does not broadcast to {}; from the last axis on, its sizes must be "
          "equal or 1",
          x.shape(), shape);
  if (shape.elements() == x.shape().elements()) return reshape(x, shape);
  return graph::make(Broadcast{shape}, {x});
}

Tensor tile(const Tensor& x, const Shape& repeats) {
  require(repeats.rank() == x.rank(), "tile: repeats has {} entries but the input {} has rank {}",
          repeats.rank(), x.shape(), x.rank());
  for (const std::int64_t count : repeats)
    require(count >= 0, "tile: repeats {} has a negative count", repeats);
  return repeats == Shape::filled(x.rank(), 1) ? x : graph::make(Tile{repeats}, {x});
}

Tensor tile(const Tensor& x, const Tensor& repeats) {
  require_integer("tile", "repeats", repeats);
  require(repeats.rank() == 1, "tile: repeats has the shape {}, but must have rank 1", repeats.shape());
  require(repeats.shape()[0] == x.rank(), "tile: repeats has {} entries but the input {} has rank {}",
          repeats.shape()[0], x.shape(), x.rank());
  return tile(x, Shape(repeats.eval_on_host().read<std::int64_t>()));
}

OpEntries ops::tile_entries() {
  using enum Parameter::Kind;
  return {
      {"tile",
       "Repeats x along each axis",
       {required(Count, "repeats").list()},
       [](First x, Rest a) -> OpResults {
         const bool is_tensor = a.items("repeats").size() == 1 && a.tensor("repeats");
         return is_tensor ? tile(x, a.tensor("repeats")) : tile(x, Shape(a.integers("repeats")));
       },
       Effect::Moves},
      {"broadcast_to",
       "Repeats x along its axes of size 1, and along new ones",
       {required(Integer, "size").list()},
       [](First x, Rest a) -> OpResults { return broadcast_to(x, Shape(a.integers("size"))); },
       Effect::Moves},
  };
}

}  // namespace tessera
