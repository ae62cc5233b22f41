// Operators that make, rearrange or index tensors.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/model/operator.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::models::detail {
namespace {

Shape shape_setting(const Call& call, std::size_t i) { return Shape(call.setting(i).values<std::int64_t>()); }

Results shape_of(const Call& call) {
  const Shape& shape = call[0].shape();
  const std::int64_t rank = shape.rank();
  const auto position = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = position(call.integer("start", 0));
  const Integers sizes(shape.begin() + start,
                       shape.begin() + std::max(start, position(call.integer("end", rank))));
  return call.engine().tensor({std::ssize(sizes)}, sizes);
}

Results size_of(const Call& call) { return call.engine().tensor({}, Integers{call[0].shape().elements()}); }

Results constant_of_shape(const Call& call) {
  const Shape shape = shape_setting(call, 0);
  const auto value = call.node().attribute<Value>("value").constant;
  return value ? full(call.engine(), shape, number_in(*value), value->dtype) : zeros(call.engine(), shape);
}

Results eye_like(const Call& call) {
  const Tensor& x = call[0];
  require(x.rank() == 2, "the input {} must have rank 2", x.shape());
  const DType dtype = dtype_for(static_cast<ElementType>(call.integer("dtype", 0))).value_or(x.dtype());
  return eye(call.engine(), x.shape()[0], x.shape()[1], {.diagonal = call.integer("k", 0), .dtype = dtype});
}

Results range(const Call& call) {
  return arange(call.engine(), call.number(0), call.number(1), call.number(2), call[0].dtype());
}

Results one_hot_values(const Call& call) {
  require(call[2].shape() == Shape{2}, "the values must have shape [2], not {}", call[2].shape());
  const int axis = checked_axis(call.integer("axis", -1), call[0].rank() + 1);
  const Tensor indices = is_float(call[0].dtype()) ? cast(call[0], DType::Int32) : call[0];
  const Tensor hot = one_hot(indices, call.integer(1), {.axis = axis, .dtype = DType::Boolean});
  const std::vector<Tensor> off_and_on = split_evenly(call[2], 2);
  return where(hot, off_and_on[1], off_and_on[0]);
}

Results reshape_to(const Call& call) {
  Shape shape = call.node().opset < 5 ? Shape(call.integers("shape")) : shape_setting(call, 1);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = call[0].shape()[axis];
  }
  return reshape(call[0], shape);
}

Results flatten(const Call& call) {
  const Shape& shape = call[0].shape();
  const int axis = call.integer("axis", 1) == shape.rank() ? shape.rank() : call.axis(1);
  return reshape(call[0], {elements_between(shape, 0, axis), elements_between(shape, axis, shape.rank())});
}

Results drop_axes(const Call& call) {
  return squeeze(call[0], axes_or_all(call.integers("axes", 1), call[0].rank()));
}

Results add_axes(const Call& call) {
  const Integers axes = call.integers("axes", 1);
  return unsqueeze(call[0], checked_axes(axes, call[0].rank() + static_cast<int>(axes.size())));
}

Results permute(const Call& call) {
  const Axes order = checked_axes(call.integers("perm"), call[0].rank());
  return order.empty() ? transpose(call[0]) : transpose(call[0], order);
}

/// Unlike `broadcast_to`, the shape is itself broadcast to the input.
Results expand(const Call& call) {
  const Shape& own = call[0].shape();
  const Shape asked = shape_setting(call, 1);
  Shape shape = own.rank() > asked.rank() ? own : asked;
  for (int axis = -std::min(own.rank(), asked.rank()); axis < 0; ++axis) {
    shape[axis] = asked[axis] == 1 ? own[axis] : asked[axis];
  }
  return broadcast_to(call[0], shape);
}

Results slice_axes(const Call& call) {
  const Tensor& x = call[0];
  const Integers starts = call.integers("starts", 1);
  const Integers ends = call.integers("ends", 2);
  Axes axes = checked_axes(call.integers("axes", 3), x.rank());
  Integers steps = call.integers("steps", 4);
  const std::size_t count = starts.size();
  if (axes.empty()) axes = axis_range(0, std::min(static_cast<int>(count), x.rank()));
  if (steps.empty()) steps.assign(count, 1);
  require(ends.size() == count && axes.size() == count && steps.size() == count,
          "there are {} starts, {} ends, {} axes and {} steps", count, ends.size(), axes.size(),
          steps.size());
  std::vector<Slice> slices(static_cast<std::size_t>(x.rank()));
  for (std::size_t i = 0; i < count; ++i) {
    // Going backwards from before the first element, ONNX takes that element and Python takes none.
    slices[axes[i]] = {std::max(starts[i], -x.shape()[axes[i]]), ends[i], steps[i]};
  }
  return slice(x, slices);
}

/// The borders are left, top, right and bottom. A "scale" is the height and width to keep.
Results crop_borders(const Call& call) {
  const Integers border = call.integers("border");
  const Integers size = call.integers("scale");
  const Shape& shape = call[0].shape();
  require(shape.rank() == 4 && border.size() == 4 && (size.empty() || size.size() == 2),
          "it needs rank 4, four borders and two sizes or none");
  const auto kept = [&](int axis) {
    const std::int64_t before = border[3 - axis];
    const std::int64_t after = border[5 - axis];
    require(before >= 0 && after >= 0 && after <= shape[axis] - before, "its borders do not fit {}", shape);
    const std::int64_t length = size.empty() ? shape[axis] - before - after : size[axis - 2];
    require(length >= 0 && length <= shape[axis] - before, "its sizes do not fit {}", shape);
    return Slice{before, before + length};
  };
  return slice(slice(call[0], 2, kept(2)), 3, kept(3));
}

/// Exporters start a list with an empty tensor of any shape, which ONNX Runtime passes over.
Results join_inputs(const Call& call) {
  std::vector<Tensor> pieces = call.tensors();
  const auto is_empty = [](const Tensor& piece) { return piece.shape().elements() == 0; };
  if (!std::ranges::all_of(pieces, is_empty)) std::erase_if(pieces, is_empty);
  Shape shape = pieces.front().shape();
  const int axis = checked_axis(call.integer("axis", 1), shape.rank());
  if (!is_empty(pieces.front())) return concat(pieces, axis);
  for (const Tensor& piece : std::span(pieces).subspan(1))
    shape[axis] += piece.rank() > axis ? piece.shape()[axis] : 0;
  return zeros(call.engine(), shape, pieces.front().dtype());
}

/// In opset 1 the input has the type of the data, and so holds floats.
Integers sizes_of_pieces(const Call& call) {
  if (!call.has(1) || !is_float(call[1].dtype())) return call.integers("split", 1);
  Integers sizes;
  for (const double size : call.setting(1).values<double>()) {
    require(std::abs(size) <= max_elements, "a piece has the size {}, which is out of range", size);
    sizes.push_back(static_cast<std::int64_t>(size));
  }
  return sizes;
}

Results split_axis(const Call& call) {
  const int axis = call.axis(0);
  const auto count = std::ssize(call.node().outputs);
  Integers sizes = sizes_of_pieces(call);
  if (sizes.empty()) {
    if (call.node().opset < 18) return split_evenly(call[0], count, axis);
    require(call.integer("num_outputs", count) == count, "num_outputs differs from the {} outputs", count);
    const std::int64_t size = call[0].shape()[axis];
    const std::int64_t piece = ceil_div(size, count);
    for (std::int64_t i = 0; i < count; ++i)
      sizes.push_back(std::clamp<std::int64_t>(size - i * piece, 0, piece));
  }
  require(std::ssize(sizes) == count, "there are {} sizes for {} outputs", sizes.size(), count);
  return split(call[0], sizes, axis);
}

/// The amounts of a Pad node, for each axis of its input.
std::vector<Padding> padding_of(const Call& call) {
  const int rank = call[0].rank();
  const Integers amounts = call.integers(call.node().opset < 2 ? "paddings" : "pads", 1);
  const Axes axes = call.has(3) ? checked_axes(call.integers("axes", 3), rank) : axis_range(0, rank);
  require(amounts.size() == 2 * axes.size(), "there are {} pads for {} axes", amounts.size(), axes.size());
  std::vector<Padding> padding(static_cast<std::size_t>(rank));
  for (std::size_t i = 0; i < axes.size(); ++i) padding[axes[i]] = {amounts[i], amounts[axes.size() + i]};
  return padding;
}

Results pad_axes(const Call& call) {
  const auto mode = call.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                                  {"reflect", PadMode::Reflect},
                                                  {"edge", PadMode::Edge},
                                                  {"wrap", PadMode::Wrap}});
  const bool has_value = call.has(2) && call[2].shape().elements() > 0;
  return pad(call[0], padding_of(call),
             {.mode = mode, .value = has_value ? Operand(call[2]) : call.real("value", 0)});
}

Results centre_crop_or_pad(const Call& call) {
  const Shape& shape = call[0].shape();
  const Shape sizes = shape_setting(call, 1);
  const Axes axes =
      call.has("axes") ? checked_axes(call.integers("axes"), shape.rank()) : axis_range(0, shape.rank());
  require(std::ssize(axes) == sizes.rank(), "there are {} sizes for {} axes", sizes.rank(), axes.size());
  std::vector<Padding> padding(static_cast<std::size_t>(shape.rank()));
  for (int i = 0; i < sizes.rank(); ++i) {
    require(sizes[i] >= 0, "the shape {} has a negative size", sizes);
    const std::int64_t added = sizes[i] - shape[axes[i]];
    padding[axes[i]] = {added / 2, added - added / 2};
  }
  return pad(call[0], padding);
}

Results repeat_axes(const Call& call) {
  if (call.node().opset >= 6) return tile(call[0], shape_setting(call, 1));
  Shape repeats = Shape::filled(call[0].rank(), 1);
  repeats[checked_axis(call.integer(2), repeats.rank())] = call.integer(1);
  return tile(call[0], repeats);
}

Results reverse_starts(const Call& call) {
  const auto axis = [&](std::string_view attribute, int otherwise) {
    return checked_axis(call.integer(attribute, otherwise), call[0].rank());
  };
  return reverse_sequence(call[0], call[1],
                          {.axis = axis("time_axis", 0), .batch_axis = axis("batch_axis", 1)});
}

Results blocks_to_space(const Call& call) {
  const auto order =
      call.choice<BlockOrder>("mode", {{"DCR", BlockOrder::BlockFirst}, {"CRD", BlockOrder::ChannelFirst}});
  return depth_to_space(call[0], call.integer("blocksize", 0), {.order = order});
}

Results triangle(const Call& call) {
  const std::int64_t diagonal = call.has(1) ? call.integer(1) : 0;
  return call.flag("upper", true) ? triu(call[0], diagonal) : tril(call[0], diagonal);
}

Results gather_axis(const Call& call) {
  const int axis = call.axis(0);
  if (!call.binding(1).host || call[1].rank() > 0) return gather(call[0], call[1], axis);
  // One known index, as in `x[:, 0]`, needs no texture of indices.
  const std::int64_t size = call[0].shape()[axis];
  const std::int64_t index = call.integer(1);
  const std::int64_t start = index < 0 ? index + size : index;
  return squeeze(slice(call[0], axis, {start, start + 1}), {axis});
}

Results gather_slices(const Call& call) {
  return gather_nd(call[0], call[1], checked_axis(call.integer("batch_dims", 0), call[0].rank()));
}

ScatterMode scatter_mode(const Call& call) {
  return call.choice<ScatterMode>("reduction", {{"none", ScatterMode::Replace},
                                                {"add", ScatterMode::Add},
                                                {"mul", ScatterMode::Multiply},
                                                {"min", ScatterMode::Min},
                                                {"max", ScatterMode::Max}});
}

Results scatter_axis(const Call& call) {
  return scatter_elements(call[0], call[1], call[2], call.axis(0), scatter_mode(call));
}

/// Each element of the cache works out which of the update lands on it, so nothing needs sorting.
Results update_cache(const Call& call) {
  const Shape& shape = call[0].shape();
  const int axis = call.axis(-2);
  require(axis > 0, "axis 0 of the cache {} is its batch, and cannot be that of the sequence", shape);
  Shape update = call[1].shape();
  const std::int64_t length = update.rank() == shape.rank() ? std::exchange(update[axis], shape[axis]) : 0;
  require(update == shape && length <= shape[axis],
          "the update {} must have the shape of the cache {}, or be shorter along axis {}", call[1].shape(),
          shape, axis);
  Tensor source =
      reshape(arange(call.engine(), 0, shape[axis]), with_trailing_axes({shape[axis]}, shape.rank() - axis));
  if (call.has(2)) {
    require(call[2].shape() == Shape{shape[0]},
            "the write indices are {}, but the cache {} has a batch of {}", call[2].shape(), shape, shape[0]);
    source = source - call.reshaped(2, with_trailing_axes({shape[0]}, shape.rank()));
  }
  if (call.choice<bool>("mode", {{"linear", false}, {"circular", true}})) source = mod(source, shape[axis]);
  return where(logical_and(greater_equal(source, 0), less(source, length)),
               gather_elements(call[1], broadcast_to(source, shape), axis), call[0]);
}

constexpr auto movement_table = std::to_array<Operator>({
    {"CenterCropPad", centre_crop_or_pad, "ds"},
    {"Concat", join_inputs},
    {"ConstantOfShape", constant_of_shape, "s"},
    {"Crop", crop_borders},
    {"DepthToSpace", blocks_to_space},
    {"DynamicSlice", slice_axes, "dsss"},
    {"Expand", expand, "ds"},
    {"EyeLike", eye_like, "t"},
    {"Flatten", flatten},
    {"Gather", gather_axis},
    {"GatherElements", [](const Call& c) -> Results { return gather_elements(c[0], c[1], c.axis(0)); }},
    {"GatherND", gather_slices},
    {"OneHot", one_hot_values, "dsd"},
    {"Pad", pad_axes, "dsds"},
    {"Range", range, "sss"},
    {"Reshape", reshape_to, "ds"},
    {"ReverseSequence", reverse_starts},
    {"Scatter", scatter_axis},
    {"ScatterElements", scatter_axis},
    {"ScatterND", [](const Call& c) -> Results { return scatter_nd(c[0], c[1], c[2], scatter_mode(c)); }},
    {"Shape", shape_of, "t"},
    {"Size", size_of, "t"},
    {"Slice", slice_axes, "dssss"},
    {"SpaceToDepth",
     [](const Call& c) -> Results { return space_to_depth(c[0], c.integer("blocksize", 0)); }},
    {"Split", split_axis, "ds"},
    {"Squeeze", drop_axes, "ds"},
    {"TensorScatter", update_cache},
    {"Tile", repeat_axes, "dss"},
    {"Transpose", permute},
    {"Trilu", triangle, "ds"},
    {"Unsqueeze", add_axes, "ds"},
});

}  // namespace

std::span<const Operator> movement_operators() { return movement_table; }

}  // namespace tessera::models::detail
