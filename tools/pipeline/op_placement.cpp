#include "tools/pipeline/op_placement.hpp"

#include <algorithm>

#include <tessera/ops/resample.hpp>

#include "tools/pipeline/op_table.hpp"

namespace tessera::pipeline {
namespace {

using Numbers = std::vector<std::int64_t>;

double ratio(std::int64_t a, std::int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

Placement in_place(const Tensor& x) { return unmoved(x.shape(), x.shape()); }

/// Counted from the front. None stands for all.
Numbers listed_axes(const Tensor& x, Numbers axes) {
  if (axes.empty()) {
    for (int axis = 0; axis < x.rank(); ++axis) axes.push_back(axis);
  }
  for (std::int64_t& axis : axes) axis += axis < 0 ? x.rank() : 0;
  return axes;
}

Placement::Axis sliced(int axis, std::int64_t length, const Slice& range) {
  std::int64_t first = range.start.value_or(range.step > 0 ? 0 : -1);
  first = std::max<std::int64_t>(std::min(first < 0 ? first + length : first, length - 1), 0);
  // The centre of the result's first pixel is that of the picture's pixel `first`.
  return {axis, static_cast<double>(range.step), static_cast<double>(first) + ratio(1 - range.step, 2)};
}

/// From a list that has a number for each place, one for all, or none.
std::int64_t number_at(const Numbers& numbers, std::size_t place, std::int64_t otherwise) {
  return numbers.empty() ? otherwise : numbers[place % numbers.size()];
}

/// Each result lies at the centre of its window.
Placement windowed(const Tensor& x, const OpArguments& arguments, const Numbers& window,
                   const Numbers& strides) {
  Placement placement = in_place(x);
  const std::size_t first = arguments.has("channels_last") ? 1 : 2;
  for (std::size_t i = 0; i + 2 < placement.axes.size(); ++i) {
    const std::int64_t stride = number_at(strides, i, 1);
    const std::int64_t extent =
        (number_at(window, i, 1) - 1) * number_at(arguments.integers("dilation"), i, 1) + 1;
    Placement::Axis& axis = placement.axes[first + i];
    axis.scale = static_cast<double>(stride);
    axis.offset = ratio(extent - stride - 2 * number_at(arguments.integers("padding"), 2 * i, 0), 2);
    axis.resampled = stride != 1;
  }
  return placement;
}

/// The axes of a picture's rows, columns and channels.
Numbers picture_order(ImageLayout layout) {
  if (layout == ImageLayout::Chw) return {1, 2, 0};
  if (layout == ImageLayout::Nhwc) return {1, 2, 3};
  return layout == ImageLayout::Nchw ? Numbers{2, 3, 1} : Numbers{0, 1, 2};
}

Placement::Axis resized_axis(int axis, std::int64_t from, std::int64_t to, double scale,
                             CoordinateMode mode) {
  Placement::Axis placed{.from = axis, .scale = scale, .resampled = scale != 1};
  if (mode == CoordinateMode::AlignCorners && to > 1) {
    placed.scale = ratio(from - 1, to - 1);
    placed.rounding = placed.scale / scale;
  }
  if (mode == CoordinateMode::AlignCorners || mode == CoordinateMode::Asymmetric) {
    placed.offset = (1 - placed.scale) / 2;
  } else if (mode == CoordinateMode::HalfPixelSymmetric) {
    placed.offset = (static_cast<double>(from) - static_cast<double>(to) * scale) / 2;
  } else if (mode == CoordinateMode::TfHalfPixelForNn && scale != 1) {
    placed.offset = 0.5;
  }
  return placed;
}

}  // namespace

Placement place_unmoved(const Tensor& x, const Shape& result, const OpArguments& /*arguments*/) {
  return unmoved(x.shape(), result);
}

Placement place_stretched(const Tensor& x, const Shape& result, const OpArguments& /*arguments*/) {
  return inexact(stretched(x.shape(), result));
}

Placement place_reshape(const Tensor& x, const Shape& result, const OpArguments& /*arguments*/) {
  // An axis survives if it keeps its size, and the number of elements that each of its steps passes.
  Placement placement{std::vector<Placement::Axis>(result.rank())};
  if (result.elements() == 0) return placement;
  std::int64_t from_stride = 1;
  std::int64_t to_stride = 1;
  for (int from = x.rank() - 1, to = result.rank() - 1; from >= 0 && to >= 0;) {
    const std::int64_t from_end = from_stride * x.shape()[from];
    const std::int64_t to_end = to_stride * result[to];
    if (from_stride == to_stride && from_end == to_end) placement.axes[to].from = from;
    if (from_end <= to_end) from_stride *= x.shape()[from--];
    if (to_end <= from_end) to_stride *= result[to--];
  }
  return placement;
}

Placement place_transpose(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  Placement placement;
  for (const std::int64_t axis : listed_axes(x, arguments.integers()))
    placement.axes.push_back({static_cast<int>(axis)});
  if (arguments.count() == 0) std::ranges::reverse(placement.axes);
  return placement;
}

Placement place_flip(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  Placement placement = in_place(x);
  for (const std::int64_t axis : listed_axes(x, arguments.integers()))
    placement.axes[axis] = sliced(axis, x.shape()[axis], {.step = -1});
  return placement;
}

Placement place_slice(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  Placement placement = in_place(x);
  const std::vector<Slice> ranges = arguments.ranges();
  for (int axis = 0; axis < std::ssize(ranges); ++axis)
    placement.axes[axis] = sliced(axis, x.shape()[axis], ranges[axis]);
  return placement;
}

Placement place_pad(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  Placement placement = in_place(x);
  // Before and after, for each axis.
  const Numbers amounts = arguments.integers();
  for (std::size_t axis = 0; axis < placement.axes.size(); ++axis)
    placement.axes[axis].offset = -static_cast<double>(number_at(amounts, 2 * axis, 0));
  return placement;
}

Placement place_reduce(const Tensor& x, const Shape& result, const OpArguments& arguments) {
  if (result.rank() == x.rank()) return unmoved(x.shape(), result);
  Placement placement = in_place(x);
  const Numbers dropped = listed_axes(x, arguments.integers());
  std::erase_if(placement.axes,
                [&](const Placement::Axis& axis) { return std::ranges::count(dropped, axis.from) > 0; });
  return placement;
}

Placement place_einsum(const Tensor& x, const Shape& result, const OpArguments& arguments) {
  std::string equation = arguments.text(0);
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string::npos || equation.find('.') != std::string::npos)
    return guessed(x.shape(), result);
  const std::string input = equation.substr(0, x.rank());
  Placement placement;
  for (const char letter : equation.substr(arrow + 2)) {
    const std::size_t axis = input.find(letter);
    placement.axes.push_back({axis == std::string::npos ? Placement::nowhere : static_cast<int>(axis)});
  }
  return inexact(placement);
}

Placement place_pool(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  const Numbers window = arguments.integers();
  return windowed(x, arguments, window, arguments.has("stride") ? arguments.integers("stride") : window);
}

Placement place_conv(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  const Shape& weights = arguments.tensor(0).shape();
  return windowed(x, arguments, {weights.begin() + 2, weights.end()}, arguments.integers("stride"));
}

Placement place_conv_transpose(const Tensor& x, const Shape& result, const OpArguments& arguments) {
  Placement placement = place_conv(x, result, arguments);
  for (Placement::Axis& axis : placement.axes) {
    axis.offset /= -axis.scale;
    axis.scale = 1 / axis.scale;
  }
  return placement;
}

Placement place_resize(const Tensor& x, const Shape& result, const OpArguments& arguments) {
  Placement placement = in_place(x);
  if (result.elements() == 0) return placement;
  const ResizeOptions options = resize_options(x, arguments);
  const Axes given = options.axes.list().value_or(Axes());
  const Numbers axes = listed_axes(x, {given.begin(), given.end()});
  std::vector<double> scales(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i)
    scales[i] = options.sizes.empty() ? 1.0 / options.scales[i] : ratio(x.shape()[axes[i]], options.sizes[i]);
  if (!options.sizes.empty() && options.aspect != AspectPolicy::Stretch) {
    const auto [least, most] = std::ranges::minmax(scales);
    std::ranges::fill(scales, options.aspect == AspectPolicy::NotLarger ? most : least);
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    placement.axes[axis] = resized_axis(axis, x.shape()[axis], result[axis], scales[i], options.coordinates);
  }
  return placement;
}

Placement place_letterbox(const Tensor& x, const Shape& result, const OpArguments& arguments) {
  const Rect content = letterbox(x, {.width = arguments.integer(1), .height = arguments.integer(0)}).content;
  const int rows = x.rank() == 4 ? 2 : 0;
  Shape fitted = result;
  fitted[rows] = content.height;
  fitted[rows + 1] = content.width;
  Placement placement = stretched(x.shape(), fitted);
  Placement::Axis& down = placement.axes[rows];
  Placement::Axis& across = placement.axes[rows + 1];
  down.offset = -content.y * down.scale;
  across.offset = -content.x * across.scale;
  // Both sides were meant to have one scale.
  across.rounding = across.scale / down.scale;
  return placement;
}

Placement place_to_image(const Tensor& x, const Shape& /*result*/, const OpArguments& arguments) {
  const ImageLayout layout = arguments.choice("layout", ImageLayout::Auto);
  Placement placement;
  for (const std::int64_t axis :
       picture_order(layout == ImageLayout::Auto && x.rank() == 4 ? ImageLayout::Nchw : layout))
    placement.axes.push_back({axis < x.rank() ? static_cast<int>(axis) : Placement::nowhere});
  // These are no longer the channels of a picture with straight alpha.
  if (arguments.has("premultiplied")) placement.axes[2] = {};
  return placement;
}

Placement place_from_image(const Tensor& x, const Shape& result, const OpArguments& arguments) {
  Placement placement{std::vector<Placement::Axis>(result.rank())};
  const Numbers order = picture_order(arguments.choice("layout", ImageLayout::Auto));
  for (int axis = 0; axis < x.rank(); ++axis) placement.axes[order[axis]].from = axis;
  return placement;
}

}  // namespace tessera::pipeline
