#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/ops/reference/ops.hpp"

namespace tessera::reference {
namespace {

Sizes sizes_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// Entries `first` up to `last`.
Sizes part(const Sizes& sizes, std::int64_t first, std::int64_t last) {
  return {sizes.begin() + first, sizes.begin() + last};
}
Sizes rest(const Sizes& sizes, std::int64_t first) { return part(sizes, first, std::ssize(sizes)); }

Sizes joined(const std::vector<Sizes>& parts) {
  Sizes result;
  for (const Sizes& sizes : parts) result.insert(result.end(), sizes.begin(), sizes.end());
  return result;
}

/// An index that may count from the end. One that is out of range stays so.
std::int64_t from_start(double index, std::int64_t size) {
  return static_cast<std::int64_t>(index) + (index < 0 ? size : 0);
}

Sizes elements_place(const Tensor& x, const Tensor& indices, int axis, Sizes at) {
  const std::int64_t index = from_start(indices[at], x.shape[x.axis(axis)]);
  at[x.axis(axis)] = index;
  return at;
}

Sizes nd_place(const Tensor& x, const Tensor& indices, int batch_axes, const Sizes& at) {
  const Sizes row = part(at, 0, indices.rank() - 1);
  Sizes place = part(at, 0, batch_axes);
  for (std::int64_t i = 0; i < indices.shape.back(); ++i) {
    place.push_back(from_start(indices[joined({row, {i}})], x.shape[batch_axes + i]));
  }
  return joined({place, rest(at, indices.rank() - 1)});
}

Tensor scatter(const Tensor& x, const Tensor& updates, ScatterMode mode,
               const std::function<Sizes(const Sizes&)>& place) {
  Tensor result = x;
  for_each(updates.shape, [&](const Sizes& at) {
    const std::int64_t position = x.position(place(at));
    if (position < 0) return;
    double& value = result.values[position];
    const double update = narrow(updates[at], x.dtype);
    if (mode == ScatterMode::Replace) value = update;
    if (mode == ScatterMode::Add) value = narrow(value + update, x.dtype);
    if (mode == ScatterMode::Multiply) value = narrow(value * update, x.dtype);
    if (mode == ScatterMode::Min) value = std::min(value, update);
    if (mode == ScatterMode::Max) value = std::max(value, update);
    if (x.dtype == DType::Complex64) result.imaginary[position] = updates.imaginary[updates.position(at)];
  });
  return result;
}

std::int64_t padded_place(std::int64_t at, std::int64_t size, PadMode mode) {
  if (mode == PadMode::Constant) return at;
  if (mode == PadMode::Edge || size == 1) return std::clamp<std::int64_t>(at, 0, size - 1);
  if (mode == PadMode::Wrap) return (at % size + size) % size;
  while (at < 0 || at >= size) at = at < 0 ? -at : 2 * (size - 1) - at;
  return at;
}

/// The channel that holds one element of a block of space.
std::int64_t block_channel(const Sizes& in_space, std::int64_t channels, std::int64_t block,
                           BlockOrder order) {
  const std::int64_t in_block = in_space[2] % block * block + in_space[3] % block;
  return order == BlockOrder::BlockFirst ? in_block * channels + in_space[1]
                                         : in_space[1] * block * block + in_block;
}

}  // namespace

std::vector<bool> chosen_axes(const Tensor& x, const AxesOrAll& axes) {
  std::vector<bool> chosen(x.rank(), !axes.list());
  for (const int axis : axes.list().value_or(Axes{})) chosen[x.axis(axis)] = true;
  return chosen;
}

Tensor to_channels_first(const Tensor& x, bool channels_last) {
  Axes order{0, -1};
  for (int axis = 1; axis < x.rank() - 1; ++axis) order.push_back(axis);
  return channels_last ? transpose(x, order) : x;
}

Tensor from_channels_first(const Tensor& x, bool channels_last) {
  Axes order{0};
  for (int axis = 2; axis < x.rank(); ++axis) order.push_back(axis);
  order.push_back(1);
  return channels_last ? transpose(x, order) : x;
}

Tensor full(Engine /*engine*/, const Shape& shape, const Tensor& value, std::optional<DType> dtype) {
  return tabulate(sizes_of(shape), dtype.value_or(value.dtype),
                  [&](const Sizes&) { return value.values[0]; });
}
Tensor zeros(Engine engine, const Shape& shape, DType dtype) { return full(engine, shape, 0, dtype); }
Tensor ones(Engine engine, const Shape& shape, DType dtype) { return full(engine, shape, 1, dtype); }

Tensor arange(Engine /*engine*/, const Tensor& start, const Tensor& stop, const Tensor& step,
              std::optional<DType> dtype) {
  const auto size = static_cast<std::int64_t>(relu(ceil((stop - start) / step)).values[0]);
  return tabulate({size}, dtype.value_or((start + stop + step).dtype), [&](const Sizes& at) {
    return start.values[0] + static_cast<double>(at[0]) * step.values[0];
  });
}

Tensor linspace(Engine /*engine*/, double first, double last, std::int64_t size) {
  return tabulate({size}, DType::Float32, [&](const Sizes& at) {
    return at[0] == 0 ? first
                      : std::lerp(first, last, static_cast<double>(at[0]) / static_cast<double>(size - 1));
  });
}

Tensor eye(Engine /*engine*/, std::int64_t rows, std::int64_t columns, const EyeOptions& options) {
  return tabulate({rows, columns}, options.dtype,
                  [&](const Sizes& at) { return at[1] - at[0] == options.diagonal; });
}

Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options) {
  const int axis = options.axis < 0 ? options.axis + indices.rank() + 1 : options.axis;
  const Sizes shape = joined({part(indices.shape, 0, axis), {depth}, rest(indices.shape, axis)});
  return tabulate(shape, options.dtype, [&](const Sizes& at) {
    return from_start(indices[joined({part(at, 0, axis), rest(at, axis + 1)})], depth) == at[axis];
  });
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  Tensor result = x;
  result.shape = sizes_of(shape);
  if (count(result.shape) < 0) std::ranges::replace(result.shape, -1, count(x.shape) / -count(result.shape));
  return result;
}

Tensor squeeze(const Tensor& x, const AxesOrAll& axes) {
  const std::vector<bool> chosen = chosen_axes(x, axes);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!chosen[axis] || x.shape[axis] != 1) shape.push_back(x.shape[axis]);
  }
  return reshape(x, shape);
}

Tensor unsqueeze(const Tensor& x, const Axes& axes) {
  Tensor result = x;
  result.shape.assign(x.shape.size() + axes.size(), 1);
  const std::vector<bool> added = chosen_axes(result, axes);
  for (int axis = 0, next = 0; axis < result.rank(); ++axis) {
    if (!added[axis]) result.shape[axis] = x.shape[next++];
  }
  return result;
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return remap(x, sizes_of(shape), [&](Sizes at) {
    at = rest(at, shape.rank() - x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) at[axis] %= x.shape[axis];
    return at;
  });
}

Tensor tile(const Tensor& x, const Shape& repeats) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) shape.push_back(x.shape[axis] * repeats[axis]);
  return broadcast_to(x, shape);
}

Tensor transpose(const Tensor& x) {
  return remap(x, {x.shape.rbegin(), x.shape.rend()},
               [](const Sizes& at) { return Sizes(at.rbegin(), at.rend()); });
}

Tensor transpose(const Tensor& x, const Axes& permutation) {
  Sizes shape;
  for (const int axis : permutation) shape.push_back(x.shape[x.axis(axis)]);
  return remap(x, shape, [&](const Sizes& at) {
    Sizes from(at.size());
    for (int i = 0; i < x.rank(); ++i) from[x.axis(permutation[i])] = at[i];
    return from;
  });
}

Tensor flip(const Tensor& x, const AxesOrAll& axes) {
  std::vector<Slice> slices;
  for (const bool flipped : chosen_axes(x, axes)) slices.push_back({.step = flipped ? -1 : 1});
  return slice(x, slices);
}

Tensor slice(const Tensor& x, int axis, const Slice& range) {
  axis = x.axis(axis);
  const std::int64_t size = x.shape[axis];
  const bool forward = range.step > 0;
  const std::int64_t low = forward ? 0 : -1;
  const std::int64_t high = low + size;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, low, high) : otherwise;
  };
  const std::int64_t start = bound(range.start, forward ? low : high);
  const std::int64_t stop = bound(range.stop, forward ? high : low);
  Sizes shape = x.shape;
  shape[axis] = 0;
  for (std::int64_t i = start; forward ? i < stop : i > stop; i += range.step) ++shape[axis];
  return remap(x, shape, [&](Sizes at) {
    at[axis] = start + at[axis] * range.step;
    return at;
  });
}

Tensor slice(const Tensor& x, const std::vector<Slice>& slices) {
  Tensor result = x;
  for (int axis = 0; axis < std::ssize(slices); ++axis) result = slice(result, axis, slices[axis]);
  return result;
}

Tensor concat(const std::vector<Tensor>& tensors, int axis) {
  Tensor result = tensors[0];
  axis = result.axis(axis);
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    std::vector<Padding> after(result.rank());
    std::vector<Padding> before(result.rank());
    after[axis].after = tensors[i].shape[axis];
    before[axis].before = result.shape[axis];
    const Tensor is_earlier = pad(ones({}, Shape(result.shape)), after);
    result = where(is_earlier, pad(result, after), pad(tensors[i], before));
  }
  return result;
}

Tensor stack(std::vector<Tensor> tensors, int axis) {
  for (Tensor& tensor : tensors) tensor = unsqueeze(tensor, {axis});
  return concat(tensors, axis);
}

std::vector<Tensor> split(const Tensor& x, const Sizes& sizes, int axis) {
  std::vector<Tensor> pieces;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    pieces.push_back(slice(x, axis, {start, start + size}));
    start += size;
  }
  return pieces;
}

std::vector<Tensor> split_evenly(const Tensor& x, std::int64_t pieces, int axis) {
  return split(x, Sizes(pieces, x.shape[x.axis(axis)] / pieces), axis);
}

Tensor pad(const Tensor& x, const std::vector<Padding>& padding, const PadOptions& options) {
  const auto positive = [](std::int64_t amount) { return std::max<std::int64_t>(amount, 0); };
  Tensor cropped = x;
  Sizes shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = padding[axis];
    cropped = slice(cropped, axis, {positive(-before), x.shape[axis] - positive(-after)});
    shape.push_back(x.shape[axis] + before + after);
  }
  const auto source = [&](Sizes at) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      at[axis] = padded_place(at[axis] - positive(padding[axis].before), cropped.shape[axis], options.mode);
    }
    return at;
  };
  return remap(cropped, shape, source, options.value.values[0]);
}

Tensor depth_to_space(const Tensor& x, std::int64_t block, const BlockOptions& options) {
  const Tensor depth = to_channels_first(x, options.channels_last);
  const Sizes& from = depth.shape;
  const Sizes shape{from[0], from[1] / block / block, from[2] * block, from[3] * block};
  const Tensor space = remap(depth, shape, [&](const Sizes& at) {
    return Sizes{at[0], block_channel(at, shape[1], block, options.order), at[2] / block, at[3] / block};
  });
  return from_channels_first(space, options.channels_last);
}

Tensor space_to_depth(const Tensor& x, std::int64_t block, const BlockOptions& options) {
  const Tensor space = to_channels_first(x, options.channels_last);
  const Sizes& from = space.shape;
  const Tensor blocks = reshape(space, {from[0], from[1], from[2] / block, block, from[3] / block, block});
  const Axes order =
      options.order == BlockOrder::BlockFirst ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4};
  const Tensor depth = reshape(transpose(blocks, order), {from[0], -1, from[2] / block, from[3] / block});
  return from_channels_first(depth, options.channels_last);
}

Tensor triu(const Tensor& x, std::int64_t diagonal) {
  return remap(x, x.shape, [&](Sizes at) {
    if (at.back() - at[x.rank() - 2] < diagonal) at[0] = -1;
    return at;
  });
}

Tensor tril(const Tensor& x, std::int64_t diagonal) {
  return remap(x, x.shape, [&](Sizes at) {
    if (at.back() - at[x.rank() - 2] > diagonal) at[0] = -1;
    return at;
  });
}

Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  axis = x.axis(axis);
  const int end = axis + indices.rank();
  return remap(
      x, joined({part(x.shape, 0, axis), indices.shape, rest(x.shape, axis + 1)}), [&](const Sizes& at) {
        return joined(
            {part(at, 0, axis), {from_start(indices[part(at, axis, end)], x.shape[axis])}, rest(at, end)});
      });
}

Tensor gather_elements(const Tensor& x, const Tensor& indices, int axis) {
  return remap(x, indices.shape, [&](const Sizes& at) { return elements_place(x, indices, axis, at); });
}

Tensor gather_nd(const Tensor& x, const Tensor& indices, int batch_axes) {
  const Sizes shape =
      joined({part(indices.shape, 0, indices.rank() - 1), rest(x.shape, batch_axes + indices.shape.back())});
  return remap(x, shape, [&](const Sizes& at) { return nd_place(x, indices, batch_axes, at); });
}

Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                        ScatterMode mode) {
  return scatter(x, updates, mode, [&](const Sizes& at) { return elements_place(x, indices, axis, at); });
}

Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Tensor& updates, ScatterMode mode) {
  return scatter(x, updates, mode, [&](const Sizes& at) { return nd_place(x, indices, 0, at); });
}

}  // namespace tessera::reference
