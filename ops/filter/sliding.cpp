// A window along an axis is folded as in a segment tree. Level 0 is the padded axis, and each further level
// folds groups of four of the one below. A window takes its two ends from each level, and what lies between
// them from the next. Nothing is ever subtracted, so a value reaches only the windows that hold it.

#include "ops/filter/sliding.hpp"

#include "ops/support/remap.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;

namespace {

constexpr std::int64_t group = 4;
/// Up to here, reading all of a run is cheaper than another level.
constexpr std::int64_t longest_direct_run = 13;

/// How long a window's run can be at one level.
struct RunLength {
  std::int64_t least;
  std::int64_t most;

  [[nodiscard]] bool is_split() const { return least > longest_direct_run; }
  [[nodiscard]] RunLength next() const { return {(least - 1) / group - 1, ceil_div(most - 1, group) - 1}; }
};

/// Its kernels' inputs are the levels. Sums are kept as means, which stay in range on a device of halves.
struct Slider {
  PixelWindow window;
  int axis;
  Fold fold;

  [[nodiscard]] std::int64_t width() const { return 2 * window.radius + 1; }

  /// Terms are scaled by this before they are summed, so that no sum overflows. A power of two rounds
  /// nothing. Each term reads a uniform word of its own: given one for all, Mesa moves it out of the sum.
  [[nodiscard]] double term_scale() const { return 1 / static_cast<double>(power_of_two_above(width())); }

  [[nodiscard]] Value read(Invocation& in, bool is_picture, int input, const Index& at,
                           const Coord& position) const {
    if (!is_picture) return in.read(input, with_coord(at, axis, position));
    const std::int64_t size = in.input_shape(0)[axis];
    const Coord source = ops::fold(position - window.radius, size, window.edge);
    Value value = in.read(0, with_coord(at, axis, source));
    if (fold == Fold::Sum) value = convert(value, glsl::Type::Float);
    if (value.type() == glsl::Type::Bool) value = convert(value, glsl::Type::Int);
    return window.edge == Edge::Constant ? select(inside(source, size), value, convert(0, value.type()))
                                         : value;
  }

  [[nodiscard]] Value fold_group(Invocation& in, bool is_picture, const Index& at) const {
    const auto term = [&](int i) {
      const Value value = read(in, is_picture, 0, at, at[axis] * group + i);
      return fold == Fold::Sum ? value * in.ratio(1.0 / group) : value;
    };
    Value total = term(0);
    for (int i = 1; i < group; ++i) total = fold_values(fold, total, term(i));
    return total;
  }

  /// The window's part of one level and of those above it, whose elements are `first` to `last` here.
  [[nodiscard]] Value fold_run(Invocation& in, const Index& at, int level, const Coord& first,
                               const Coord& last, RunLength length) const {
    const auto element = [&](const Coord& position) {
      const Value value = read(in, level == 0, level, at, position);
      return fold == Fold::Sum ? value * in.ratio(term_scale()) : value;
    };
    Value total = element(length.is_split() ? first / group * group + (group - 1) : first);
    const auto add = [&](const Coord& position, const Value& counts) {
      total = select(counts, fold_values(fold, total, element(position)), total);
    };
    if (!length.is_split()) {
      for (std::int64_t i = 1; i < length.most; ++i)
        add(first + i, i < length.least ? Value(true) : last >= first + i);
      return total;
    }
    for (int i = 0; i < group - 1; ++i) add(first / group * group + i, first % group < i + 1);
    for (int i = 0; i < group; ++i) add(last / group * group + i, last % group >= i);
    const Value between = fold_run(in, at, level + 1, first / group + 1, last / group - 1, length.next());
    return fold_values(fold, total, fold == Fold::Sum ? between * static_cast<float>(group) : between);
  }
};

template <class Element>
glsl::Kernel kernel_of(std::string_view op, const glsl::Traits& traits, const Element& element) {
  return glsl::block_kernel(op, traits, [element](Invocation& in, const glsl::Block& block) {
    glsl::Values values;
    for (const Index& at : block.elements) values.push_back(element(in, at));
    return values;
  });
}

Tensor slide_along(std::string_view op, const Tensor& x, const Slider& slider, DType dtype, bool is_partial) {
  const RunLength whole{slider.width(), slider.width()};
  Tensors levels{x};
  std::int64_t size = x.shape()[slider.axis] + slider.width() - 1;
  double reads = 0;
  RunLength length = whole;
  for (; length.is_split(); length = length.next(), reads += 2 * group) {
    const auto element = [slider, is_picture = levels.size() == 1](Invocation& in, const Index& at) {
      return slider.fold_group(in, is_picture, at);
    };
    size /= group;
    levels.push_back(graph::apply(kernel_of(op, {.reads = group, .keeps_float32 = is_partial}, element),
                                  {levels.back()}, with_size(x.shape(), slider.axis, size),
                                  slider.fold == Fold::Sum ? DType::Float32 : dtype));
  }
  reads += static_cast<double>(length.most);

  const auto element = [slider, whole, dtype](Invocation& in, const Index& at) {
    const Value total =
        slider.fold_run(in, at, 0, at[slider.axis], at[slider.axis] + (slider.width() - 1), whole);
    if (slider.fold != Fold::Sum) return total;
    return narrow(
        round_to(total * in.ratio(1 / slider.term_scale() / static_cast<double>(slider.width())), dtype),
        dtype);
  };
  // The windows of a whole group share nearly all their fetches.
  const glsl::Schedule groups{.name = "groups",
                              .stage = glsl::ShaderStage::Compute,
                              .block = with_size(Shape::filled(x.rank(), 1), slider.axis, group)};
  return graph::apply(
      tuned(kernel_of(op, {.reads = reads, .keeps_float32 = is_partial}, element), {{groups}}), levels,
      x.shape(), dtype);
}

}  // namespace

Tensor slide(std::string_view op, const Tensor& x, const PixelWindow& window, Fold fold, DType dtype,
             bool is_partial) {
  const Tensor rows = slide_along(op, x, {window, window.axes.width, fold},
                                  fold == Fold::Sum ? DType::Float32 : dtype, is_partial);
  return slide_along(op, rows, {window, window.axes.height, fold}, dtype, is_partial);
}

}  // namespace tessera::ops
