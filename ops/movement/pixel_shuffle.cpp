// Ops that trade channels for blocks of pixels.

#include <tessera/ops/movement.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using namespace ops;

namespace {

/// The axes of a batch of images, and how blocks of pixels lie along its channels.
struct Blocks {
  std::int64_t size = 1;
  BlockOrder order = BlockOrder::BlockFirst;
  int channel_axis = 1;
  int row_axis = 2;
  int column_axis = 3;

  [[nodiscard]] Placement place(const Signature& op) const {
    Placement placement = in_place(op, 0);
    for (const int axis : {row_axis, column_axis}) {
      placement.axes[axis] = rescaled(axis, op[0].shape()[axis], op.shape()[axis]);
      placement.axes[axis].exact = false;
    }
    return placement;
  }
};

Blocks blocks_of(std::string_view op, const Tensor& x, std::int64_t block, const BlockOptions& options) {
  require(x.rank() == 4, "{}: the input {} has rank {}, but must be a batch of images, of rank 4", op,
          x.shape(), x.rank());
  require(block > 0, "{}: the block size is {}, but must be positive", op, block);
  return options.channels_last ? Blocks{block, options.order, 3, 1, 2} : Blocks{block, options.order};
}

struct DepthToSpace {
  static constexpr std::string_view name = "depth_to_space";
  Blocks blocks;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const std::int64_t block = blocks.size;
    const std::int64_t area = multiply_sizes("depth_to_space", block, block);
    Shape shape = inputs[0].shape();
    require(shape[blocks.channel_axis] % area == 0,
            "depth_to_space: the input {} has {} channels, which is no multiple of {} * {}", shape,
            shape[blocks.channel_axis], block, block);
    shape[blocks.channel_axis] /= area;
    shape[blocks.row_axis] *= block;
    shape[blocks.column_axis] *= block;
    check_shape(name, shape);
    return {shape, inputs[0].dtype()};
  }

  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    return remap(name, [blocks = blocks, area = blocks.size * blocks.size](Index at, const Shape& from) {
      Coord& channel = at[blocks.channel_axis];
      Coord& row = at[blocks.row_axis];
      Coord& column = at[blocks.column_axis];
      const Coord in_block = row % blocks.size * blocks.size + column % blocks.size;
      channel = blocks.order == BlockOrder::BlockFirst
                    ? in_block * (from[blocks.channel_axis] / area) + channel
                    : channel * area + in_block;
      row = row / blocks.size;
      column = column / blocks.size;
      return at;
    });
  }

  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const { return blocks.place(op); }
};

struct SpaceToDepth {
  static constexpr std::string_view name = "space_to_depth";
  Blocks blocks;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const std::int64_t block = blocks.size;
    const std::int64_t area = multiply_sizes("space_to_depth", block, block);
    Shape shape = inputs[0].shape();
    require(shape[blocks.row_axis] % block == 0 && shape[blocks.column_axis] % block == 0,
            "space_to_depth: the height and width of the input {} must be multiples of {}; pad it", shape,
            block);
    shape[blocks.channel_axis] = multiply_sizes("space_to_depth", shape[blocks.channel_axis], area);
    shape[blocks.row_axis] /= block;
    shape[blocks.column_axis] /= block;
    check_shape(name, shape);
    return {shape, inputs[0].dtype()};
  }

  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    return remap(name, [blocks = blocks, area = blocks.size * blocks.size](Index at, const Shape& from) {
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

  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const { return blocks.place(op); }
};

template <auto Function>
unstable::OpEntry shuffle_entry(std::string_view name, std::string_view summary) {
  return {name,
          summary,
          {required(Parameter::Kind::Integer, "block"), choice("order", {"block_first", "channel_first"}),
           flag("channels_last")},
          [](First x, Rest a) -> OpResults {
            return Function(x, a.integer("block"),
                            {a.choice("order", BlockOrder::BlockFirst), a.has("channels_last")});
          },
          Effect::Moves};
}

}  // namespace

Tensor depth_to_space(const Tensor& x, std::int64_t block, const BlockOptions& options) {
  return graph::make(DepthToSpace{blocks_of(DepthToSpace::name, x, block, options)}, {x});
}

Tensor space_to_depth(const Tensor& x, std::int64_t block, const BlockOptions& options) {
  return graph::make(SpaceToDepth{blocks_of(SpaceToDepth::name, x, block, options)}, {x});
}

OpEntries ops::pixel_shuffle_entries() {
  return {
      shuffle_entry<depth_to_space>("depth_to_space", "Spreads channels over blocks of pixels"),
      shuffle_entry<space_to_depth>("space_to_depth", "Gathers blocks of pixels into channels"),
  };
}

}  // namespace tessera
