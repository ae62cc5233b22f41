#pragma once

/// @file
/// Ops that rearrange elements. They take every dtype and keep every bit.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include <tessera/ops/operand.hpp>

namespace tessera {

/// The same elements in another shape. One size may be -1, which stands for what is left.
TESSERA_API Tensor reshape(const Tensor& x, const Shape& shape);
/// Drops the listed axes, which must have size 1. With `all_axes`, it drops every axis of size 1.
TESSERA_API Tensor squeeze(const Tensor& x, const AxesOrAll& axes = all_axes);
/// Adds axes of size 1, at these positions in the result.
TESSERA_API Tensor unsqueeze(const Tensor& x, const Axes& axes);
TESSERA_API Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// Axis `i` of the result is axis `permutation[i]` of `x`. There is one entry for each axis.
TESSERA_API Tensor transpose(const Tensor& x, const Axes& permutation);
/// Reverses the order of the axes.
TESSERA_API Tensor transpose(const Tensor& x);
/// Reverses the order of elements along these axes.
TESSERA_API Tensor flip(const Tensor& x, const AxesOrAll& axes = all_axes);

/// Moves elements along an axis by `shift`, which may be negative. Those that leave one end enter at the
/// other.
TESSERA_API Tensor roll(const Tensor& x, std::int64_t shift, int axis = -1);

/// Repeats the whole tensor. There is one count for each axis.
TESSERA_API Tensor tile(const Tensor& x, const Shape& repeats);
/// As the other `tile`, with the counts in an integer tensor of rank 1. The host must be able to compute
/// them; see `Tensor::eval_on_host`.
TESSERA_API Tensor tile(const Tensor& x, const Tensor& repeats);
inline Tensor tile(const Tensor& x, std::initializer_list<std::int64_t> repeats) {
  return tile(x, Shape(repeats));
}

/// Python's `start:stop:step`: negative positions count from the end, and those out of range are clamped.
struct Slice {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
};
/// Slices the leading axes, with one `Slice` for each. The other axes stay whole.
TESSERA_API Tensor slice(const Tensor& x, const std::vector<Slice>& slices);
/// Slices one axis.
TESSERA_API Tensor slice(const Tensor& x, int axis, const Slice& range);

/// Joins any number of tensors along one of their axes. Dtypes are promoted.
TESSERA_API Tensor concat(const std::vector<Tensor>& tensors, int axis = 0);
/// Joins any number of tensors along a new axis. Dtypes are promoted.
TESSERA_API Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);
/// Cuts an axis into pieces of these sizes, which must add up to its size.
TESSERA_API std::vector<Tensor> split(const Tensor& x, const std::vector<std::int64_t>& sizes, int axis = 0);
/// Cuts an axis into `count` equal pieces. The count must divide its size.
TESSERA_API std::vector<Tensor> split_evenly(const Tensor& x, std::int64_t count, int axis = 0);

/// What lies past the ends of `a b c`.
enum class PadMode {
  Constant,  ///< v v | a b c | v v
  Edge,      ///< a a | a b c | c c
  Reflect,   ///< c b | a b c | b a
  Wrap,      ///< b c | a b c | a b
};
struct PadOptions {
  PadMode mode = PadMode::Constant;
  Operand value = 0;  ///< A number or a tensor of one element. It is cast to the dtype of `x`.
};
/// Adds elements at the ends of axes. Give one `Padding` for each axis. It can be of any length, and a
/// negative one crops, before anything is added.
TESSERA_API Tensor pad(const Tensor& x, const std::vector<Padding>& padding, const PadOptions& options = {});

/// How the channel axis splits into a block's rows and columns, and the channels that remain.
enum class BlockOrder {
  BlockFirst,    ///< [row, column, channel]: TensorFlow's order, and ONNX's DCR.
  ChannelFirst,  ///< [channel, row, column]: PyTorch's pixel shuffle, and ONNX's CRD.
};
struct BlockOptions {
  BlockOrder order = BlockOrder::BlockFirst;
  bool channels_last = false;
};
/// Moves channels into blocks of pixels: [N, C * block * block, H, W] becomes [N, C, H * block, W * block].
TESSERA_API Tensor depth_to_space(const Tensor& x, std::int64_t block, const BlockOptions& options = {});
/// The inverse of `depth_to_space`.
TESSERA_API Tensor space_to_depth(const Tensor& x, std::int64_t block, const BlockOptions& options = {});

/// Zeroes what is below a diagonal of the last two axes. A positive diagonal is above the main one.
TESSERA_API Tensor triu(const Tensor& x, std::int64_t diagonal = 0);
/// Zeroes what is above a diagonal of the last two axes. A positive diagonal is above the main one.
TESSERA_API Tensor tril(const Tensor& x, std::int64_t diagonal = 0);

}  // namespace tessera
