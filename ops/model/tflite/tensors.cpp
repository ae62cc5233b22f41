// Builtin operators on tensors of any rank for which ONNX has no match.

#include <array>
#include <cmath>
#include <limits>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/signal.hpp>

#include "ops/model/evaluation.hpp"
#include "ops/model/tflite/layer.hpp"

namespace tessera::models::detail::tflite {
namespace {

/// A setting whose sums and products cannot overflow.
Integers bounded_setting(const Call& call, std::size_t i) {
  Integers numbers = call.setting(i).values<std::int64_t>();
  for (const std::int64_t number : numbers)
    require(number >= INT32_MIN && number <= INT32_MAX, "input {} has {}, which is out of range", i, number);
  return numbers;
}

/// `first`, and then the axes of `shape` from `from` on.
Shape followed_by(Shape first, const Shape& shape, int from) {
  for (int axis = from; axis < shape.rank(); ++axis) first.push_back(shape[axis]);
  return first;
}

/// 0, 1, 2 and so on along one axis of a tensor of this rank.
Tensor positions_along(const Call& call, std::int64_t size, int axis, int rank) {
  return reshape(arange(call.engine(), 0, size), with_trailing_axes({size}, rank - axis));
}

// ---- Slices.

/// From the inputs of STRIDED_SLICE to the axes to add, the four settings of Slice, and the axes to drop.
Bindings slice_settings(const Call& call) {
  const Shape& shape = call[0].shape();
  const Integers begin = bounded_setting(call, 1);
  const Integers end = bounded_setting(call, 2);
  const Integers strides = bounded_setting(call, 3);
  require(begin.size() == end.size() && begin.size() == strides.size() && begin.size() < 32,
          "there are {} starts, {} ends and {} strides", begin.size(), end.size(), strides.size());
  const auto has = [&](std::string_view mask, std::size_t i) {
    return (call.integer(mask, 0) >> i & 1) != 0;
  };
  int unnamed = shape.rank();
  for (std::size_t i = 0; i < begin.size(); ++i)
    unnamed -= has("ellipsis_mask", i) || has("new_axis_mask", i) ? 0 : 1;
  require(unnamed >= 0, "there are too many starts for {}", shape);

  Integers added, starts, ends, axes, steps, dropped;
  int axis = 0;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const std::int64_t place = axis + std::ssize(added);
    if (has("ellipsis_mask", i)) {
      axis += std::exchange(unnamed, 0);
    } else if (has("new_axis_mask", i)) {
      added.push_back(place);
    } else {
      const std::int64_t size = shape[axis++];
      const bool shrinks = has("shrink_mask", i);
      const bool goes_back = strides[i] < 0 && !shrinks;
      const std::int64_t first = has("begin_mask", i) ? (goes_back ? -1 : 0) : begin[i];
      std::int64_t last = call.flag("has_lengths") ? (first < 0 ? first + size : first) + end[i] : end[i];
      if (has("end_mask", i)) last = goes_back ? -max_elements : max_elements;
      if (shrinks) last = first == -1 ? max_elements : first + 1;
      // Going back from before the first element, Slice would take that one.
      if (goes_back && first < -size) last = max_elements;
      if (shrinks) dropped.push_back(place);
      starts.push_back(first);
      ends.push_back(last);
      axes.push_back(place);
      steps.push_back(shrinks ? 1 : strides[i]);
    }
  }
  require(!dropped.empty() || call.node().output(5) == no_value, "the mask of axes to drop names none of {}",
          shape);
  Bindings settings;
  for (const Integers& list : {added, starts, ends, axes, steps, dropped})
    settings.push_back(on_host(call.engine(), Array::of<std::int64_t>({std::ssize(list)}, list)));
  return settings;
}

constexpr Operator settings_of_slice{.uses = "tsss", .bind = slice_settings};

Outputs strided_slice(Layer& layer) {
  const std::int64_t adds = layer.integer("new_axis_mask");
  const bool drops = (layer.integer("shrink_mask") & ~adds & ~layer.integer("ellipsis_mask")) != 0;
  ValueId x = layer.real(0);
  const ValueIds settings =
      layer.apply(settings_of_slice, {x, layer.stored(1), layer.stored(2), layer.stored(3)}, drops ? 6 : 5);
  if (adds != 0) x = layer.add("Unsqueeze", {x, settings[0]});
  x = layer.add("Slice", {x, settings[1], settings[2], settings[3], settings[4]});
  return drops ? layer.add("Squeeze", {x, settings[5]}) : x;
}

/// One size may be -1, for what is left.
Results split_by_sizes(const Call& call) {
  const int axis = checked_axis(call.integer(2), call[0].rank());
  Integers sizes = bounded_setting(call, 1);
  std::int64_t left = call[0].shape()[axis];
  for (const std::int64_t size : sizes) left -= std::max<std::int64_t>(size, 0);
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) *open = left;
  require(sizes.size() == call.node().outputs.size(), "there are {} sizes for {} outputs", sizes.size(),
          call.node().outputs.size());
  return split(call[0], sizes, axis);
}

/// The start may depend on data, and is moved so that the update fits.
Results update_slice(const Call& call) {
  const Shape& shape = call[0].shape();
  require(call[1].rank() == shape.rank() && call[2].shape() == Shape{shape.rank()} &&
              std::ranges::equal(call[1].shape(), shape, std::less_equal()),
          "the update {} and its start {} do not suit {}", call[1].shape(), call[2].shape(), shape);
  Tensor update = call[1];
  Tensor is_inside = full(call.engine(), {}, true);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t length = update.shape()[axis];
    if (length == shape[axis]) continue;
    const Tensor start =
        cast(clip(slice(call[2], 0, {axis, axis + 1}), 0, shape[axis] - length), DType::Int32);
    const Tensor source = positions_along(call, shape[axis], axis, shape.rank()) - start;
    is_inside = logical_and(is_inside, logical_and(greater_equal(source, 0), less(source, length)));
    if (length > 1) update = gather(update, reshape(source, {-1}), axis);
  }
  return call[1].shape().elements() == 0 ? call[0] : where(is_inside, update, call[0]);
}

Results mirror_with_edge(const Call& call) {
  Tensor x = call[0];
  const Integers amounts = bounded_setting(call, 1);
  require(std::ssize(amounts) == 2 * x.rank(), "there are {} paddings for {}", amounts.size(), x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t size = x.shape()[axis];
    const auto [before, after] = std::pair{amounts[2 * axis], amounts[2 * axis + 1]};
    require(std::min(before, after) >= 0 && std::max(before, after) <= size,
            "cannot mirror {} and {} elements of {}", before, after, size);
    if (before + after == 0) continue;
    const Tensor mirrored = flip(x, {axis});
    x = concat({slice(mirrored, axis, {size - before, size}), x, slice(mirrored, axis, {0, after})}, axis);
  }
  return x;
}

constexpr Operator mirror_padding{.apply = mirror_with_edge, .uses = "ds"};

Outputs mirror_pad(Layer& layer) {
  if (layer.integer("repeats_edge") != 0)
    return layer.apply(mirror_padding, {layer.real(0), layer.stored(1)});
  return layer.add("Pad", {layer.real(0), layer.add("Transpose", {layer.stored(1)})}, {{"mode", "reflect"}});
}

/// The blocks of SPACE_TO_BATCH_ND or its inverse, and a padding for each axis, which `sign` multiplies.
std::pair<Shape, std::vector<Padding>> blocks_and_padding(const Call& call, int sign) {
  const Shape blocks(bounded_setting(call, 1));
  const Integers amounts = bounded_setting(call, 2);
  require(blocks.rank() < call[0].rank() && std::ssize(amounts) == 2 * blocks.rank() && blocks.elements() > 0,
          "the blocks {} and {} paddings do not suit {}", blocks, amounts.size(), call[0].shape());
  std::vector<Padding> padding(call[0].rank());
  for (int i = 0; i < blocks.rank(); ++i) padding[i + 1] = {sign * amounts[2 * i], sign * amounts[2 * i + 1]};
  return {blocks, padding};
}

/// From [N, H, block, W, block, C] to [block, block, N, H, W, C], for any number of spatial axes.
Axes blocks_first(int spatial, int rank) {
  Axes order;
  for (int i = 0; i < spatial; ++i) order.push_back(2 * i + 2);
  order.push_back(0);
  for (int i = 0; i < spatial; ++i) order.push_back(2 * i + 1);
  while (std::ssize(order) < rank) order.push_back(static_cast<int>(order.size()));
  return order;
}

Results space_to_batch(const Call& call) {
  const auto [blocks, padding] = blocks_and_padding(call, 1);
  const Tensor x = pad(call[0], padding);
  Shape result = x.shape();
  Shape cut{result[0]};
  result[0] *= blocks.elements();
  for (int i = 0; i < blocks.rank(); ++i) {
    cut.push_back(result[i + 1] /= blocks[i]);
    cut.push_back(blocks[i]);
  }
  cut = followed_by(cut, result, blocks.rank() + 1);
  return reshape(transpose(reshape(x, cut), blocks_first(blocks.rank(), cut.rank())), result);
}

Results batch_to_space(const Call& call) {
  const auto [blocks, crops] = blocks_and_padding(call, -1);
  Shape result = call[0].shape();
  result[0] /= blocks.elements();
  const Shape cut = followed_by(blocks, result, 0);
  for (int i = 0; i < blocks.rank(); ++i) result[i + 1] *= blocks[i];
  const Axes forward = blocks_first(blocks.rank(), cut.rank());
  Axes order(forward.size());
  for (int i = 0; i < cut.rank(); ++i) order[forward[i]] = i;
  return pad(reshape(transpose(reshape(call[0], cut), order), result), crops);
}

// ---- Indices.

Results gather_in_batches(const Call& call) {
  const Shape& shape = call[0].shape();
  const int axis = call.axis(0);
  const std::int64_t asked = call.integer("batch_axes", 0);
  const int batch = static_cast<int>(asked < 0 ? asked + call[1].rank() : asked);
  require(batch >= 0 && batch <= std::min(axis, call[1].rank()), "{} and {} cannot share {} axes", shape,
          call[1].shape(), asked);
  // The axes between the batch and the one that is indexed become part of the batch.
  const Shape rows =
      followed_by(Shape(std::span(shape.begin(), shape.begin() + axis)), call[1].shape(), batch);
  const Tensor indices = broadcast_to(unsqueeze(call[1], axis_range(batch, axis)), rows);
  return gather_nd(call[0], unsqueeze(indices, {rows.rank()}), axis);
}

constexpr Operator batched_gather{.apply = gather_in_batches};

Outputs gather_layer(Layer& layer) {
  if (layer.integer("batch_axes") == 0) return layer.as("Gather", layer.integers({"axis"}));
  return layer.apply(batched_gather, {layer.real(0), layer.stored(1)});
}

/// A negative index is out of range.
Results on_or_off(const Call& call) {
  const int rank = call[0].rank() + 1;
  const int axis = checked_axis(call.integer("axis", 0), rank);
  return where(equal(unsqueeze(call[0], {axis}), positions_along(call, call.integer(1), axis, rank)), call[2],
               call[3]);
}

/// A condition of rank 1 picks along the first axis.
Results select_rows(const Call& call) {
  return where(call.reshaped(0, with_trailing_axes(call[0].shape(), call[1].rank())), call[1], call[2]);
}

Results sparse_to_dense(const Call& call) {
  const Tensor indices = call[0].rank() < 2 ? reshape(call[0], {call[0].shape().elements(), 1}) : call[0];
  return scatter_nd(broadcast_to(call[3], Shape(bounded_setting(call, 1))), indices,
                    broadcast_to(call[2], {indices.shape()[0]}));
}

/// A negative segment is left out, and an empty one gives what changes no other value.
template <ScatterMode Mode>
Results by_segment(const Call& call) {
  const Tensor& x = call[0];
  std::int64_t count = call.has(2) ? call.integer(2) : 0;
  for (const std::int64_t id : call.has(2) ? Integers() : bounded_setting(call, 1))
    count = std::max(count, id + 1);
  const auto extreme = [](auto lowest) {
    return Number(Mode == ScatterMode::Max ? lowest : std::numeric_limits<decltype(lowest)>::max());
  };
  const Number neutral = Mode == ScatterMode::Add        ? 0
                         : Mode == ScatterMode::Multiply ? 1
                         : is_float(x.dtype())           ? extreme(std::numeric_limits<float>::lowest())
                                                         : extreme(INT32_MIN);
  const Tensor blank =
      full(call.engine(), followed_by({count}, x.shape(), call[1].rank()), neutral, x.dtype());
  return scatter_nd(blank, unsqueeze(where(less(call[1], 0), count, call[1]), {call[1].rank()}), x, Mode);
}

Results with_diagonal(const Call& call, const Tensor& diagonal, const Tensor& rest) {
  const std::int64_t rows = rest.shape()[-2];
  std::vector<Padding> padding(diagonal.rank());
  const std::int64_t length = diagonal.shape()[-1];
  padding.back().after = rows - length;
  return where(eye(call.engine(), rows, rest.shape()[-1], {.dtype = DType::Boolean}),
               unsqueeze(pad(diagonal, padding), {diagonal.rank()}), rest);
}

Results diagonal_matrix(const Call& call) {
  const std::int64_t size = call[0].shape()[-1];
  return with_diagonal(call, call[0], zeros(call.engine(), {size, size}, call[0].dtype()));
}

// ---- Arithmetic.

Results buckets(const Call& call) {
  const auto boundaries = call.node().attribute<std::vector<float>>("boundaries");
  return sum(greater_equal(unsqueeze(call[0], {call[0].rank()}),
                           call.engine().tensor({std::ssize(boundaries)}, boundaries)),
             {-1});
}

/// The range is moved so that 0 is one of its steps.
Results rounded_to_steps(const Call& call) {
  const std::int64_t bits = call.integer("bits", 0);
  require(bits >= 2 && bits <= 16, "it cannot round to {} bits", bits);
  const auto steps = static_cast<float>((1 << bits) - (call.flag("is_narrow") ? 2 : 1));
  const float scale = (call.real("max", 0) - call.real("min", 0)) / steps;
  const float low = -std::clamp(std::round(-call.real("min", 0) / scale), 0.0F, steps) * scale;
  return floor((clip(call[0], low, low + steps * scale) - low) * (1 / scale) + 0.5F) * scale + low;
}

Results batched_product(const Call& call) {
  return matmul(call[0], call[1],
                {.transpose_a = call.flag("transposes_a"), .transpose_b = call.flag("transposes_b")});
}

constexpr auto tensor_table = std::to_array<Translation>({
    {"ATAN2", [](const Call& c) -> Results { return atan2(c[0], c[1]); }},
    {"BATCH_MATMUL", batched_product},
    {"BATCH_TO_SPACE_ND", batch_to_space, "dss"},
    {"BUCKETIZE", buckets},
    {"COMPLEX_ABS", [](const Call& c) -> Results { return abs(c[0]); }},
    {"DYNAMIC_UPDATE_SLICE", update_slice},
    {"FAKE_QUANT", rounded_to_steps},
    {"FLOOR_DIV", [](const Call& c) -> Results { return floor_divide(c[0], c[1]); }},
    {"GATHER", gather_layer},
    {"IMAG", [](const Call& c) -> Results { return imag(c[0]); }},
    {"MATRIX_DIAG", diagonal_matrix},
    {"MATRIX_SET_DIAG", [](const Call& c) { return with_diagonal(c, c[1], c[0]); }},
    {"MIRROR_PAD", mirror_pad},
    {"ONE_HOT", on_or_off, "ds"},
    {"REAL", [](const Call& c) -> Results { return real(c[0]); }},
    {"REVERSE_V2",
     [](const Call& c) -> Results { return flip(c[0], checked_axes(bounded_setting(c, 1), c[0].rank())); },
     "ds"},
    {"RFFT2D", [](const Call& c) -> Results { return rfft(c[0], {{-2, -1}, bounded_setting(c, 1)}); }, "ds"},
    {"SEGMENT_SUM", by_segment<ScatterMode::Add>, "ds"},
    {"SELECT", select_rows},
    {"SPACE_TO_BATCH_ND", space_to_batch, "dss"},
    {"SPARSE_TO_DENSE", sparse_to_dense, "ds"},
    {"SPLIT_V", split_by_sizes, "dss"},
    {"STRIDED_SLICE", strided_slice},
    {"UNSORTED_SEGMENT_MAX", by_segment<ScatterMode::Max>, "dds"},
    {"UNSORTED_SEGMENT_MIN", by_segment<ScatterMode::Min>, "dds"},
    {"UNSORTED_SEGMENT_PROD", by_segment<ScatterMode::Multiply>, "dds"},
    {"UNSORTED_SEGMENT_SUM", by_segment<ScatterMode::Add>, "dds"},
});

}  // namespace

std::span<const Translation> tensor_translations() { return tensor_table; }

}  // namespace tessera::models::detail::tflite
