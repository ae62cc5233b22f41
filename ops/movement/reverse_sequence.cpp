#include <tessera/ops/indexing.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using namespace ops;

namespace {

/// Its inputs are x and the lengths.
struct ReverseSequence {
  static constexpr std::string_view name = "reverse_sequence";
  int axis;
  int batch_axis;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Shape& shape = inputs[0].shape();
    require(axis != batch_axis,
            "{}: axis {} of {} cannot be both that of the sequences and that of the batch", name, axis,
            shape);
    require_integer(name, "lengths", inputs[1]);
    require(inputs[1].shape() == Shape{shape[batch_axis]},
            "{}: the lengths are {}, but the input {} has {} sequences along axis {}", name,
            inputs[1].shape(), shape, shape[batch_axis], batch_axis);
    return {shape, inputs[0].dtype()};
  }

  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto map = [*this](Invocation& in, const Index& at) {
      const Coord given = to_coord(math::saturated(in.read(1, {at[batch_axis]})), glsl::any_int);
      const Coord length = clamp(given, 0, in.output_shape()[axis]);
      return in.read(0, with_coord(at, axis, choose(at[axis] < length, length - 1 - at[axis], at[axis])));
    };
    return glsl::map_kernel(name, {.cost = 4, .keeps_range = true}, map);
  }
};

}  // namespace

Tensor reverse_sequence(const Tensor& x, const Tensor& lengths, const SequenceOptions& options) {
  const auto counted = [&](int axis) { return normalize_axis(ReverseSequence::name, axis, x.shape()); };
  return graph::make(ReverseSequence{counted(options.axis), counted(options.batch_axis)}, {x, lengths});
}

OpEntries ops::reverse_sequence_entries() {
  using enum Parameter::Kind;
  return {
      {"reverse_sequence",
       "Reverses the start of each sequence, up to its own length",
       {required(File, "lengths"), named(Integer, "axis"), named(Integer, "batch_axis")},
       [](First x, Rest a) -> OpResults {
         return reverse_sequence(x, a.tensor("lengths"), {a.integer("axis", 1), a.integer("batch_axis")});
       }},
  };
}

}  // namespace tessera
