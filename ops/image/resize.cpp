#include "ops/image/resize.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "ops/image/frame.hpp"
#include "ops/image/picture.hpp"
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

/// One map reads at most this many elements. Further axes get kernels of their own.
constexpr int max_taps = 16;
/// Keeps the terms of a `Line`, and remainders a few divisors off, inside 32 bits.
constexpr double max_term = 1 << 28;

// ---- Where output elements lie. All is kept as ratios of integers, so that ties are decided exactly.

/// Both parts are whole numbers.
struct Ratio {
  double top = 1;
  double bottom = 1;
  [[nodiscard]] double value() const { return top / bottom; }
};

/// The first continued fraction that rounds to `number`: 3/5 for 0.6f, which is what its author meant.
Ratio simplest_ratio(float number) {
  Ratio previous{1, 0};
  Ratio ratio{std::floor(number), 1};
  for (double rest = number - ratio.top; static_cast<float>(ratio.value()) != number && rest != 0;) {
    const double term = std::floor(1 / rest);
    rest = 1 / rest - term;
    previous = std::exchange(ratio, {term * ratio.top + previous.top, term * ratio.bottom + previous.bottom});
  }
  return ratio;
}

/// Output element i lies at (slope * i + offset) / divisor in the input.
struct Line {
  std::int64_t slope = 1;
  std::int64_t offset = 0;
  std::int64_t divisor = 1;
  bool operator==(const Line&) const = default;

  /// In lowest terms. Terms that would still overflow are rounded.
  static Line of(double slope, double offset, double divisor) {
    const auto shrunk = [](double a, double b, double c, double limit) {
      const double by = std::max({std::abs(a) / limit, std::abs(b) / limit, c / limit, 1.0});
      return Line{std::llround(a / by), std::llround(b / by), std::max(std::llround(c / by), 1LL)};
    };
    const Line whole = shrunk(slope, offset, divisor, 0x1p53);
    const auto common = static_cast<double>(std::gcd(std::gcd(whole.slope, whole.offset), whole.divisor));
    return shrunk(whole.slope / common, whole.offset / common, whole.divisor / common, max_term);
  }
};

struct Axis {
  int axis = 0;
  std::int64_t from = 0;  ///< The input's size.
  std::int64_t to = 0;
  Ratio scale;
  Line line;
};

Line source_line(const Axis& axis, CoordinateMode mode, Ratio start, Ratio end) {
  const auto from = static_cast<double>(axis.from);
  const auto to = static_cast<double>(axis.to);
  const auto [up, down] = axis.scale;
  switch (mode) {
    case CoordinateMode::PytorchHalfPixel:
      if (to == 1) return {0, 0, 1};
      [[fallthrough]];
    case CoordinateMode::HalfPixel:
      return Line::of(2 * down, down - up, 2 * up);
    case CoordinateMode::HalfPixelSymmetric:
      return Line::of(2 * down, (1 - to) * down + (from - 1) * up, 2 * up);
    case CoordinateMode::TfHalfPixelForNn:
      return Line::of(2 * down, down, 2 * up);
    case CoordinateMode::AlignCorners:
      return to == 1 ? Line{0, 0, 1} : Line::of(from - 1, 0, to - 1);
    case CoordinateMode::Asymmetric:
      return Line::of(down, 0, up);
    case CoordinateMode::TfCropAndResize:
      break;
  }
  const double bottom = start.bottom * end.bottom;
  const double first = start.top * end.bottom * (from - 1);
  const double last = end.top * start.bottom * (from - 1);
  return to == 1 ? Line::of(0, first + last, 2 * bottom)
                 : Line::of(last - first, first * (to - 1), bottom * (to - 1));
}

/// The line whose floor is the nearest element.
Line rounded(const Line& line, NearestMode mode) {
  const std::int64_t d = line.divisor;
  const std::int64_t lift = mode == NearestMode::Floor             ? 0
                            : mode == NearestMode::Ceil            ? d - 1
                            : mode == NearestMode::RoundPreferCeil ? d / 2
                                                                   : (d - 1) / 2;
  const std::int64_t common = std::gcd(line.slope, d);
  return {line.slope / common, floor_div(line.offset + lift, common), d / common};
}

/// A point on an axis: the last element at or before it, and how far past that it lies.
struct Point {
  Coord element;
  Value fraction;
};

Point locate(Invocation& in, const Axis& axis, const Coord& at) {
  const auto [slope, offset, divisor] = axis.line;
  const std::int64_t last = slope * (axis.to - 1) + offset;
  const glsl::Bounds bounds{floor_div(std::min(offset, last), divisor),
                            floor_div(std::max(offset, last), divisor)};
  const Coord numerator = at * slope + offset;
  const double step = 1.0 / static_cast<double>(divisor);

  // Dividing by a power of two keeps the affine form, and so lets the lanes of a texel share their fetches.
  if (std::has_single_bit(static_cast<std::uint64_t>(divisor)) && std::abs(last) <= max_term) {
    const Coord positive = numerator - bounds.low * divisor;
    return {positive / divisor + bounds.low, to_value(positive % divisor) * step};
  }

  // Other integer divisions are slow, so floats guess the quotient and the remainder corrects it. The
  // remainder is small, which makes it exact even where its terms wrap around.
  const auto guess = [&](const Value& quotient) {
    return to_coord(convert(floor(quotient), glsl::Type::Int), {-max_elements, max_elements});
  };
  Coord element = guess(to_value(at) * in.ratio(slope * step) + in.ratio(offset * step));
  if (bounds.high - bounds.low > (1 << 20)) {  // The first guess can then be off by more than one.
    element = element + guess(to_value(numerator - element * divisor) * in.ratio(step));
  }
  const Coord miss = numerator - element * divisor;
  element = element + choose(miss < 0, -1, choose(miss >= divisor, 1, 0));
  return {to_coord(to_value(element), bounds), to_value(numerator - element * divisor) * in.ratio(step)};
}

// ---- Kernels.

struct Sampling {
  Interpolation interpolation;
  bool exclude_outside;
  float cubic_coefficient;

  [[nodiscard]] int taps() const { return taps_of(interpolation); }
  /// The elements on each side that the filter covers when it is widened for a shrinking axis.
  [[nodiscard]] double widened_reach(const Axis& axis) const {
    return std::ceil(taps() / 2.0 / axis.scale.value());
  }
};

/// Axes that one map resizes together.
struct Group {
  std::array<Axis, max_rank> axes;
  int count = 0;
};

Value interpolate(Invocation& in, const Sampling& sampling, std::span<const Axis> axes, const Index& at) {
  if (axes.empty()) return in.read(0, at);
  const Axis& axis = axes.front();
  const Point point = locate(in, axis, at[axis.axis]);
  const auto read = [&](const Coord& element) {
    return interpolate(in, sampling, axes.subspan(1),
                       with_coord(at, axis.axis, clamp(element, 0, axis.from - 1)));
  };
  const bool on_element = point.fraction.is_constant() && point.fraction.real() == 0;
  if (sampling.taps() == 1 || on_element) return read(point.element);

  Value sum = 0.0F;
  Value total = 0.0F;
  Coord element = point.element - (sampling.taps() / 2 - 1);
  for (Value weight :
       interpolation_weights(sampling.interpolation, point.fraction, sampling.cubic_coefficient)) {
    if (sampling.exclude_outside) weight = select(inside(element, axis.from), weight, 0.0F);
    sum = multiply_add(weight, read(element), sum);
    total = total + weight;
    element = element + 1;
  }
  return sampling.exclude_outside ? sum / total : sum;
}

Tensor resize_group(const Tensor& x, const Group& group, const Sampling& sampling, DType dtype) {
  Shape shape = x.shape();
  for (const Axis& axis : std::span(group.axes).first(group.count)) shape[axis.axis] = axis.to;
  const auto map = [=](Invocation& in, const Index& at) {
    const Value value = interpolate(in, sampling, std::span(group.axes).first(group.count), at);
    return value.type() == glsl::Type::Float ? round_to(value, dtype) : value;
  };
  const double reads = std::pow(sampling.taps(), group.count);
  const glsl::Traits traits{.cost = reads == 1 ? 0 : 2 * reads, .reads = reads};
  return graph::apply(glsl::map_kernel("resize", traits, map), {x}, shape, dtype);
}

/// Shrinks one axis with the filter widened by 1 / scale.
Tensor shrink_smoothly(const Tensor& x, const Axis& axis, const Sampling& sampling, DType dtype) {
  const double reach = sampling.widened_reach(axis);
  const auto block = [=, reach = static_cast<std::int64_t>(reach)](Invocation& in,
                                                                   const glsl::Block& outputs) {
    const std::size_t count = outputs.elements.size();
    const Value scale = in.ratio(axis.scale.value());
    glsl::Values sums(2 * count, 0.0F);  // Of the weighted elements, and then of the weights.
    in.loop({1 - reach, reach + 1}, sums, [&](const Coord& tap) {
      for (std::size_t i = 0; i < count; ++i) {
        const Index& at = outputs.elements[i];
        const Point point = locate(in, axis, at[axis.axis]);
        const Coord element = point.element + tap;
        const Value distance = abs(to_value(tap) - point.fraction) * scale;
        Value weight = filter_weight(sampling.interpolation, distance, sampling.cubic_coefficient);
        if (sampling.exclude_outside) weight = select(inside(element, axis.from), weight, 0.0F);
        const Value value = in.read(0, with_coord(at, axis.axis, clamp(element, 0, axis.from - 1)));
        sums[i] = multiply_add(weight, value, sums[i]);
        sums[count + i] = sums[count + i] + weight;
      }
    });
    for (std::size_t i = 0; i < count; ++i) sums[i] = round_to(sums[i] / sums[count + i], dtype);
    sums.resize(count);
    return sums;
  };
  const glsl::Traits traits{.cost = 12 * reach, .reads = 2 * reach, .flops = 4 * reach};
  return graph::apply(glsl::block_kernel("resize", traits, block), {x},
                      with_size(x.shape(), axis.axis, axis.to), dtype);
}

Tensor resize_along(const Tensor& x, const std::vector<Axis>& axes, const Sampling& sampling,
                    bool antialias) {
  const bool nearest = sampling.interpolation == Interpolation::Nearest;
  Tensor result = x;
  for (auto next = axes.begin(); next != axes.end();) {
    const auto dtype = [&] { return nearest || next == axes.end() ? x.dtype() : DType::Float32; };
    if (antialias && !nearest && next->scale.value() < 1) {
      const Axis& axis = *next++;
      result = shrink_smoothly(result, axis, sampling, dtype());
      continue;
    }
    Group group;
    for (int taps = sampling.taps(); next != axes.end() && taps <= max_taps; taps *= sampling.taps()) {
      group.axes[group.count++] = *next++;
    }
    result = resize_group(result, group, sampling, dtype());
  }
  return result;
}

struct Resize {
  static constexpr std::string_view name = "resize";
  std::vector<Axis> axes;  ///< Those that change, in the order in which they are resized.
  Sampling sampling;
  CoordinateMode coordinates;
  bool antialias;
  /// The sizes were rounded from one scale for all axes.
  bool keeps_aspect = false;

  [[nodiscard]] bool widens(const Axis& axis) const {
    return antialias && sampling.taps() > 1 && axis.scale.value() < 1;
  }

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    Shape shape = inputs[0].shape();
    for (const Axis& axis : axes) shape[axis.axis] = axis.to;
    for (const Axis& axis : axes) {
      if (shape.elements() == 0 || !widens(axis)) continue;
      const double reach = sampling.widened_reach(axis);
      if (2 * reach > glsl::max_loop_steps) {
        fail(ErrorCode::LimitExceeded,
             "resize: antialiasing from {} to {} reads {} elements for each result, and the limit is {}; "
             "shrink "
             "in two steps",
             axis.from, axis.to, 2 * reach, glsl::max_loop_steps);
      }
    }
    return {shape, inputs[0].dtype()};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    return resize_along(op[0], axes, sampling, antialias);
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    Placement placement = in_place(op, input);
    for (const Axis& axis : axes) {
      Placement::Axis& placed = placement.axes[axis.axis] = placed_axis(axis);
      if (keeps_aspect) placed.rounding = axes.front().scale.value() / axis.scale.value();
    }
    return placement;
  }

  [[nodiscard]] Placement::Axis placed_axis(const Axis& axis) const {
    const auto from = static_cast<double>(axis.from);
    const auto to = static_cast<double>(axis.to);
    Placement::Axis placed =
        rescaled(axis.axis, std::llround(axis.scale.bottom), std::llround(axis.scale.top));
    const double support = widens(axis) ? sampling.widened_reach(axis) : std::max(1, sampling.taps() / 2);
    placed.before += support;
    placed.after += support;
    if (coordinates == CoordinateMode::AlignCorners && axis.to > 1) {
      placed.rounding = (from - 1) / (to - 1) / placed.scale;
      placed.scale *= placed.rounding;
    }
    if (coordinates == CoordinateMode::AlignCorners || coordinates == CoordinateMode::Asymmetric) {
      placed.offset = (1 - placed.scale) / 2;
    } else if (coordinates == CoordinateMode::HalfPixelSymmetric) {
      placed.offset = (from - to * placed.scale) / 2;
    } else if (coordinates == CoordinateMode::TfHalfPixelForNn) {
      placed.offset = 0.5;
    }
    placed.exact = coordinates != CoordinateMode::TfCropAndResize;
    if (coordinates == CoordinateMode::AlignCorners || !placed.exact)
      placed.obstacle = "places its samples by the corners of the image";
    return placed;
  }
};

/// Narrows `box` to the output elements that lie between the input's first and last.
void keep_inside(Frame::Box& box, const Axis& axis) {
  const auto [slope, offset, divisor] = axis.line;
  const std::int64_t span = (axis.from - 1) * divisor;
  const std::int64_t rise = std::abs(slope);
  const std::int64_t start = slope < 0 ? span - offset : offset;  // A falling line, seen from the other end.
  std::int64_t first = 0;
  std::int64_t end = start >= 0 && start <= span ? axis.to : 0;
  if (rise != 0) {
    first = std::clamp<std::int64_t>(-floor_div(start, rise), 0, axis.to);
    end = std::clamp(floor_div(span - start, rise) + 1, first, axis.to);
  }
  box.start[axis.axis] = first;
  box.size[axis.axis] = end - first;
}

// ---- Arguments.

double scaled_size(const Axis& axis, const ResizeOptions& options) {
  if (options.float32_sizes && axis.scale.value() != 1)
    return static_cast<float>(axis.from) * static_cast<float>(axis.scale.value());
  return static_cast<double>(axis.from) * axis.scale.top / axis.scale.bottom;
}

/// One scale for all axes, by the aspect policy.
void keep_aspect(std::vector<Axis>& axes, const ResizeOptions& options) {
  const auto [least, most] =
      std::ranges::minmax(axes, {}, [](const Axis& axis) { return axis.scale.value(); });
  for (Axis& axis : axes) {
    axis.scale = options.aspect == AspectPolicy::NotLarger ? least.scale : most.scale;
    axis.to = std::llround(scaled_size(axis, options));
  }
}

std::vector<Axis> resized_axes(const Shape& shape, const ResizeOptions& options) {
  axis_set("resize", options.axes, shape);
  const std::optional<Axes>& listed = options.axes.list();
  const std::size_t count = listed ? listed->size() : shape.rank();
  const bool by_size = options.scales.empty();
  require(by_size || options.sizes.empty(), "resize: there are both sizes and scales; give one of them");
  const std::size_t given = options.sizes.size() + options.scales.size();
  require(given == count,
          "resize: there are {} sizes or scales for {} axes of the input {}; `axes` chooses which", given,
          count, shape);
  const bool crops = options.coordinates == CoordinateMode::TfCropAndResize && !options.roi.empty();
  require(!crops || options.roi.size() == 2 * count, "resize: roi has {} values, but {} axes need {}",
          options.roi.size(), count, 2 * count);

  std::vector<Axis> axes(count);
  for (std::size_t i = 0; i < count; ++i) {
    Axis& axis = axes[i];
    axis.axis = listed ? normalize_axis("resize", (*listed)[i], shape) : static_cast<int>(i);
    axis.from = shape[axis.axis];
    if (by_size) {
      axis.to = options.sizes[i];
      require(axis.to >= 0, "resize: a size is {}, but cannot be negative", axis.to);
      require(axis.from > 0 || axis.to == 0,
              "resize: axis {} of the input {} is empty, and cannot grow to {}", axis.axis, shape, axis.to);
      if (axis.from > 0) axis.scale = {static_cast<double>(axis.to), static_cast<double>(axis.from)};
    } else {
      const float scale = options.scales[i];
      require(scale > 0 && std::isfinite(scale), "resize: a scale is {}, but must be positive and finite",
              scale);
      axis.scale = simplest_ratio(scale);
      axis.to = static_cast<std::int64_t>(std::min(scaled_size(axis, options), 0x1p62));
    }
    check_shape("resize", {axis.to});
  }
  if (by_size && count > 0 && options.aspect != AspectPolicy::Stretch) keep_aspect(axes, options);

  const auto bound = [&](std::size_t position, float fallback) {
    const float value = crops ? options.roi[position] : fallback;
    require(std::isfinite(value), "resize: roi holds {}", value);
    return simplest_ratio(value);
  };
  for (std::size_t i = 0; i < count; ++i) {
    if (axes[i].to > 0)
      axes[i].line = source_line(axes[i], options.coordinates, bound(i, 0), bound(count + i, 1));
  }
  return axes;
}

OpResults call_resize(First x, Rest a) {
  ResizeOptions options{.sizes = a.integers("size"),
                        .scales = a.reals("scale"),
                        .interpolation = a.choice("mode", Interpolation::Linear),
                        .coordinates = a.choice("coordinates", CoordinateMode::HalfPixel),
                        .nearest = a.choice("rounding", NearestMode::RoundPreferFloor),
                        .aspect = a.choice("aspect", AspectPolicy::Stretch),
                        .antialias = a.has("antialias"),
                        .exclude_outside = a.has("exclude_outside"),
                        .alpha_axis = a.optional_integer("alpha_axis")};
  // Without axes, two numbers or one scale mean the height and the width.
  Axes listed = a.axes("axes");
  if (listed.empty() &&
      (options.sizes.size() == 2 || options.scales.size() == 1 || options.scales.size() == 2))
    listed = x.rank() > 3 ? Axes{-2, -1} : Axes{0, 1};
  if (!listed.empty()) options.axes = listed;
  if (options.scales.size() == 1) options.scales.resize(listed.size(), float{options.scales[0]});
  return resize(x, options);
}

}  // namespace

Tensor ops::resized(const Tensor& x, const ResizeOptions& options, bool keeps_aspect) {
  require_real("resize", x);
  const bool nearest = options.interpolation == Interpolation::Nearest;
  require(nearest || x.dtype() != DType::Boolean,
          "resize: bools cannot be interpolated; use nearest, or cast them");
  std::vector<Axis> axes = resized_axes(x.shape(), options);

  Shape shape = x.shape();
  for (const Axis& axis : axes) shape[axis.axis] = axis.to;
  check_shape("resize", shape);
  const Sampling sampling{options.interpolation, options.exclude_outside, options.cubic_coefficient};
  const auto resample = [&](const Tensor& picture) {
    if (axes.empty()) return picture;
    return graph::make(Resize{axes, sampling, options.coordinates, options.antialias, keeps_aspect},
                       {picture});
  };
  if (shape.elements() == 0) return resample(x);

  const Shape origin = Shape::filled(shape.rank(), 0);
  Frame::Box box{origin, shape};
  for (Axis& axis : axes) {
    if (options.coordinates == CoordinateMode::TfCropAndResize) keep_inside(box, axis);
    if (nearest) axis.line = rounded(axis.line, options.nearest);
  }
  // An axis of scale 1 stays as it is, as in ONNX Runtime, also in the mode that shifts by half an element.
  std::erase_if(axes, [&](const Axis& axis) {
    const bool only_shifted =
        options.coordinates == CoordinateMode::TfHalfPixelForNn && axis.scale.value() == 1;
    return axis.from == axis.to && (axis.line == Line{} || only_shifted);
  });
  // What shrinks most goes first, which leaves the least for the rest to do.
  std::ranges::sort(axes, {}, [](const Axis& axis) { return std::pair(axis.scale.value(), axis.axis); });

  const Tensor result = options.alpha_axis && !nearest && !axes.empty()
                            ? mix_by_alpha(x, *options.alpha_axis, resample)
                            : resample(x);
  return box.size == shape ? result
                           : framed({"resize", shape, box, origin}, result, options.extrapolation_value);
}

Tensor resize(const Tensor& x, const ResizeOptions& options) { return resized(x, options, false); }

OpEntries ops::resize_entries() {
  using enum Parameter::Kind;
  return {
      {"resize",
       "Resamples to sizes or by scales, by default the height and the width",
       {optional(Integer, "size").list(), named(Real, "scale").list(), named(Integer, "axes").list(),
        interpolation_choice(), flag("antialias"), flag("exclude_outside"),
        choice("aspect", {"stretch", "not_larger", "not_smaller"}),
        choice("rounding", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
        choice("coordinates", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                               "tf_half_pixel_for_nn", "align_corners", "asymmetric"}),
        named(Integer, "alpha_axis")},
       call_resize,
       Effect::BlendsItself},
  };
}

}  // namespace tessera
