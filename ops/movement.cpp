// Ops that rearrange elements, or put them together with others.

#include <algorithm>
#include <span>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/remap.hpp"
#include "ops/scalar_math.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// `pieces` have one dtype, and none is empty along `axis`. More than a kernel can read are joined as a tree.
Tensor join(std::string_view op, std::span<const Tensor> pieces, int axis) {
  if (pieces.size() == 1) return pieces.front();
  const std::int64_t count = std::ssize(pieces);
  std::int64_t branch = 1;
  while (branch * graph::max_kernel_inputs < count) branch *= graph::max_kernel_inputs;
  std::vector<Tensor> inputs;
  std::int64_t size = 0;
  for (std::int64_t first = 0; first < count; first += branch) {
    inputs.push_back(join(op, pieces.subspan(first, std::min(branch, count - first)), axis));
    size += inputs.back().shape()[axis];
  }
  const auto map = [axis](Invocation& in, const Index& at) {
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
  const Shape shape = with_size(pieces.front().shape(), axis, size);
  check_shape(op, shape);
  return graph::apply(glsl::map_kernel(std::string(op), {.cost = 0}, map), inputs, shape,
                      pieces.front().dtype());
}

Tensor promote_and_join(std::string_view op, const std::vector<Tensor>& tensors, int axis) {
  require_same_engine(op, tensors);
  DType dtype = DType::Boolean;
  for (const Tensor& tensor : tensors) dtype = promote(dtype, tensor.dtype());
  std::vector<Tensor> pieces;
  for (const Tensor& tensor : tensors) {
    if (tensor.shape()[axis] > 0) pieces.push_back(cast(tensor, dtype));
  }
  return pieces.empty() ? cast(tensors.front(), dtype) : join(op, pieces, axis);
}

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

/// The axes of a batch of images, and how blocks of pixels lie along its channels.
struct Blocks {
  std::int64_t size = 1;
  BlockOrder order = BlockOrder::BlockFirst;
  int channel_axis = 1;
  int row_axis = 2;
  int column_axis = 3;
};

Blocks blocks_of(std::string_view op, const Tensor& x, std::int64_t block, const BlockOptions& options) {
  require(x.rank() == 4, "{}: the input {} has rank {}, but must be a batch of images, of rank 4", op,
          x.shape(), x.rank());
  require(block > 0, "{}: the block size is {}, but must be positive", op, block);
  return options.channels_last ? Blocks{block, options.order, 3, 1, 2} : Blocks{block, options.order};
}

Tensor triangle(std::string_view op, const Tensor& x, std::int64_t diagonal, bool upper) {
  require(x.rank() >= 2, "{}: the input {} has rank {}, but must have rows and columns", op, x.shape(),
          x.rank());
  const auto map = [upper, edge = std::clamp(diagonal, -x.shape()[-2], x.shape()[-1])](Invocation& in,
                                                                                       const Index& at) {
    const Coord offset = at.back() - at[at.size() - 2];
    const Value value = in.read(0, at);
    return select(upper ? offset >= edge : offset < edge + 1, value, math::zero_like(value));
  };
  return graph::apply(glsl::map_kernel(op, {.elementwise = true}, map), {x}, x.shape(), x.dtype());
}

}  // namespace

Tensor flip(const Tensor& x, const AxesOrAll& axes) {
  return remap("flip", x, x.shape(),
               [flipped = axis_set("flip", axes, x.shape())](Index at, const Shape& shape) {
                 for (int axis = 0; axis < shape.rank(); ++axis) {
                   if (flipped[axis]) at[axis] = shape[axis] - 1 - at[axis];
                 }
                 return at;
               });
}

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

  if (options.mode != PadMode::Constant) {
    return remap("pad", cropped, shape, [mode = options.mode, before, shape](Index at, const Shape& from) {
      for (int axis = 0; axis < from.rank(); ++axis) {
        const std::int64_t added = shape[axis] - from[axis];
        if (added > 0)
          at[axis] = padding_source(mode, at[axis], from[axis], {before[axis], added - before[axis]});
      }
      return at;
    });
  }
  const Tensor value = padding_value(x, options.value);
  if (cropped.shape().elements() == 0) return broadcast_to(value, shape);
  const auto map = [before](Invocation& in, Index at) {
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
  return graph::apply(glsl::map_kernel("pad", {.cost = 0}, map), {cropped, value}, shape, x.dtype());
}

Tensor depth_to_space(const Tensor& x, std::int64_t block, const BlockOptions& options) {
  const Blocks blocks = blocks_of("depth_to_space", x, block, options);
  const std::int64_t area = multiply_sizes("depth_to_space", block, block);
  Shape shape = x.shape();
  require(shape[blocks.channel_axis] % area == 0,
          "depth_to_space: the input {} has {} channels, which is no multiple of {} * {}", shape,
          shape[blocks.channel_axis], block, block);
  shape[blocks.channel_axis] /= area;
  shape[blocks.row_axis] *= block;
  shape[blocks.column_axis] *= block;
  return remap("depth_to_space", x, shape, [blocks, area](Index at, const Shape& from) {
    Coord& channel = at[blocks.channel_axis];
    Coord& row = at[blocks.row_axis];
    Coord& column = at[blocks.column_axis];
    const Coord in_block = row % blocks.size * blocks.size + column % blocks.size;
    channel = blocks.order == BlockOrder::BlockFirst ? in_block * (from[blocks.channel_axis] / area) + channel
                                                     : channel * area + in_block;
    row = row / blocks.size;
    column = column / blocks.size;
    return at;
  });
}

Tensor space_to_depth(const Tensor& x, std::int64_t block, const BlockOptions& options) {
  const Blocks blocks = blocks_of("space_to_depth", x, block, options);
  const std::int64_t area = multiply_sizes("space_to_depth", block, block);
  Shape shape = x.shape();
  require(shape[blocks.row_axis] % block == 0 && shape[blocks.column_axis] % block == 0,
          "space_to_depth: the height and width of the input {} must be multiples of {}; pad it", shape,
          block);
  shape[blocks.channel_axis] = multiply_sizes("space_to_depth", shape[blocks.channel_axis], area);
  shape[blocks.row_axis] /= block;
  shape[blocks.column_axis] /= block;
  return remap("space_to_depth", x, shape, [blocks, area](Index at, const Shape& from) {
    const std::int64_t channels = from[blocks.channel_axis];
    const bool block_first = blocks.order == BlockOrder::BlockFirst;
    Coord& channel = at[blocks.channel_axis];
    const Coord in_block = block_first ? channel / channels : channel % area;
    channel = block_first ? channel % channels : channel / area;
    at[blocks.row_axis] = at[blocks.row_axis] * blocks.size + in_block / blocks.size;
    at[blocks.column_axis] = at[blocks.column_axis] * blocks.size + in_block % blocks.size;
    return at;
  });
}

Tensor triu(const Tensor& x, std::int64_t diagonal) { return triangle("triu", x, diagonal, true); }

Tensor tril(const Tensor& x, std::int64_t diagonal) { return triangle("tril", x, diagonal, false); }

}  // namespace tessera
