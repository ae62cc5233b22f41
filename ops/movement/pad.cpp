#include <algorithm>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// The position along an axis of `size` that position `at` of the padded axis repeats.
Coord padding_source(PadMode mode, const Coord& at, std::int64_t size, const Padding& padding) {
  const std::int64_t last = size - 1;
  if (mode == PadMode::Edge || size == 1) return clamp(at - padding.before, 0, last);
  const auto phase = [&](std::int64_t period) {
    return (at + (round_up(padding.before, period) - padding.before)) % period;
  };
  if (mode == PadMode::Wrap) return phase(size);
  const bool reflects_once = std::max(padding.before, padding.after) <= last;
  const Coord outward = reflects_once ? max(at - padding.before, padding.before - at) : phase(2 * last);
  return min(outward, 2 * last - outward);
}

Tensor padding_value(const Tensor& x, const Operand& value) {
  if (value.is_number()) return scalar_tensor("pad", x.engine(), value.number(), x.dtype());
  const Tensor& tensor = value.tensor();
  require(tensor.shape().elements() == 1, "pad: the value has the shape {}, but must be one element",
          tensor.shape());
  require_same_engine("pad", {x, tensor});
  return cast(reshape(tensor, {}), x.dtype());
}

/// In the constant mode, its second input is the value.
struct Pad {
  static constexpr std::string_view name = "pad";
  PadMode mode;
  Shape before;
  Shape shape;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const { return {shape, inputs[0].dtype()}; }

  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    if (mode != PadMode::Constant) {
      return remap(name, [mode = mode, before = before, shape = shape](Index at, const Shape& from) {
        for (int axis = 0; axis < from.rank(); ++axis) {
          const std::int64_t added = shape[axis] - from[axis];
          if (added > 0)
            at[axis] = padding_source(mode, at[axis], from[axis], {before[axis], added - before[axis]});
        }
        return at;
      });
    }
    const auto map = [before = before](Invocation& in, Index at) {
      const Shape& from = in.input_shape(0);
      Value within = true;
      for (int axis = 0; axis < from.rank(); ++axis) {
        if (in.output_shape()[axis] == from[axis]) continue;
        at[axis] = at[axis] - before[axis];
        within = within && inside(at[axis], from[axis]);
      }
      const Value element = in.read(0, at);
      return select(within, element, in.read(1, {}));
    };
    return glsl::map_kernel(name, {.cost = 0}, map);
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    Placement placement = in_place(op, input);
    for (int axis = 0; axis < shape.rank() && input == 0; ++axis) {
      const auto added = static_cast<double>(shape[axis] - op[0].shape()[axis]);
      const auto head = static_cast<double>(before[axis]);
      placement.axes[axis] = {.from = axis,
                              .offset = -head,
                              .obstacle = mode == PadMode::Wrap && added > 0 ? crops : "",
                              .before = head,
                              .after = -head,
                              .growth = added};
    }
    return placement;
  }
};

OpResults pad_by_amounts(First x, Rest a) {
  std::vector<std::int64_t> amounts = a.integers("after");
  amounts.insert(amounts.begin(), a.integer("before"));
  return pad(x, padding_pairs(amounts), {a.choice("mode", PadMode::Constant), a.operand("value")});
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<Padding>& padding, const PadOptions& options) {
  require(std::ssize(padding) == x.rank(), "pad: padding has {} entries but the input {} has rank {}",
          padding.size(), x.shape(), x.rank());
  std::vector<Slice> kept;
  Shape before;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [head, tail] = padding[axis];
    const std::int64_t start = -std::clamp<std::int64_t>(head, -max_elements - 1, 0);
    const std::int64_t stop = x.shape()[axis] + std::min<std::int64_t>(tail, 0);
    require(start <= stop, "pad: ({}, {}) crops more than axis {} of the input {} has", head, tail, axis,
            x.shape());
    kept.push_back({start, stop});
    before.push_back(std::max<std::int64_t>(head, 0));
    shape.push_back(
        add_sizes("pad", add_sizes("pad", stop - start, before[axis]), std::max<std::int64_t>(tail, 0)));
    require(options.mode == PadMode::Constant || start < stop || shape[axis] == 0,
            "pad: axis {} of the input {} has no element to repeat; use the constant mode", axis, x.shape());
  }
  check_shape("pad", shape);
  Tensor cropped = slice(x, kept);
  if (shape == cropped.shape()) return cropped;
  const Pad op{options.mode, before, shape};
  if (options.mode != PadMode::Constant) return graph::make(op, {cropped});
  const Tensor value = padding_value(x, options.value);
  return cropped.shape().elements() == 0 ? broadcast_to(value, shape) : graph::make(op, {cropped, value});
}

OpEntries ops::pad_entries() {
  using enum Parameter::Kind;
  return {
      {"pad",
       "Adds elements at both ends of each axis; a negative amount crops",
       {required(Integer, "before"), required(Integer, "after").list(),
        choice("mode", {"constant", "edge", "reflect", "wrap"}), named(Value, "value")},
       pad_by_amounts,
       Effect::Moves},
  };
}

}  // namespace tessera
