#include <cmath>
#include <numeric>

#include "tests/ops/reference/ops.hpp"

namespace tessera::reference {
namespace {

/// How a window slides along one spatial axis.
struct Slide {
  std::int64_t size;
  std::int64_t stride;
  std::int64_t dilation;
  Padding padding;

  [[nodiscard]] std::int64_t span() const { return (size - 1) * dilation + 1; }
  [[nodiscard]] std::int64_t place(std::int64_t window, std::int64_t tap) const {
    return window * stride + tap * dilation - padding.before;
  }
};

/// Of a list with one entry for each axis, one for all, or none.
template <class T>
T entry(const std::vector<T>& list, std::size_t axis, T otherwise) {
  return list.empty() ? otherwise : list[axis % list.size()];
}

template <class Options>
std::vector<Slide> slides_of(const Sizes& window, const Options& options, bool stride_is_window) {
  std::vector<Slide> slides;
  slides.reserve(window.size());
  for (std::size_t i = 0; i < window.size(); ++i) {
    slides.push_back({window[i], entry<std::int64_t>(options.stride, i, stride_is_window ? window[i] : 1),
                      entry<std::int64_t>(options.dilation, i, 1), entry(options.padding, i, {})});
  }
  return slides;
}

Sizes spatial(const Tensor& x) { return {x.shape.begin() + 2, x.shape.end()}; }

Sizes slid_shape(const Tensor& x, std::int64_t channels, const std::vector<Slide>& slides, bool ceil_mode) {
  Sizes shape{x.shape[0], channels};
  for (const Slide& slide : slides) {
    const std::int64_t size = x.shape[shape.size()];
    const std::int64_t room = size + slide.padding.before + slide.padding.after - slide.span();
    std::int64_t windows = (room + (ceil_mode ? slide.stride - 1 : 0)) / slide.stride + 1;
    if (ceil_mode && slide.place(windows - 1, 0) >= size) --windows;
    shape.push_back(windows);
  }
  return shape;
}

/// Visits, in row-major order, the places that the window of element `at` covers, those in the padding too.
void for_each_tap(const Sizes& at, const std::vector<Slide>& slides,
                  const std::function<void(Sizes&)>& visit) {
  Sizes window;
  window.reserve(slides.size());
  for (const Slide& slide : slides) window.push_back(slide.size);
  Sizes place = at;
  for_each(window, [&](const Sizes& tap) {
    for (std::size_t i = 0; i < tap.size(); ++i) place[i + 2] = slides[i].place(at[i + 2], tap[i]);
    visit(place);
  });
}

std::vector<Slide> pool_slides(const Tensor& x, Sizes window, const PoolOptions& options) {
  window.resize(x.rank() - 2, window[0]);
  return slides_of(window, options, true);
}

/// [C] as [C, 1, ...], to broadcast with a channels-first tensor.
Tensor per_channel(Tensor values, const Tensor& x) {
  if (!values.is_number) values.shape.resize(x.rank() - 1, 1);
  return values;
}

Tensor standardised(const Tensor& x, const AxesOrAll& axes, double epsilon) {
  const Tensor centred = widened(x) - mean(widened(x), axes, {.keep_dims = true});
  return centred / sqrt(mean(square(centred), axes, {.keep_dims = true}) + epsilon);
}

Tensor scaled_by_channel(const Tensor& x, DType dtype, const NormOptions& options) {
  const Tensor scaled = x * per_channel(options.scale, x) + per_channel(options.bias, x);
  return from_channels_first(cast(scaled, dtype), options.channels_last);
}

Axes spatial_axes(const Tensor& x, bool channels_last) {
  Axes axes(x.rank() - 2);
  std::iota(axes.begin(), axes.end(), channels_last ? 1 : 2);
  return axes;
}

}  // namespace

Tensor conv(const Tensor& input, const Tensor& weights, const ConvOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const std::vector<Slide> slides = slides_of(spatial(weights), options, false);
  const std::int64_t group_inputs = weights.shape[1];
  const std::int64_t group_outputs = weights.shape[0] / options.groups;
  const std::int64_t taps = count(spatial(weights));
  const std::int64_t plane = count(spatial(x));
  const Sizes shape = slid_shape(x, weights.shape[0], slides, false);
  const Tensor result = tabulate(shape, promote(x, weights), [&](const Sizes& at) {
    double total = options.bias.values[options.bias.is_number ? 0 : at[1]];
    std::int64_t tap = 0;
    for_each_tap(at, slides, [&](Sizes& place) {
      place[1] = at[1] / group_outputs * group_inputs;
      const std::int64_t first = x.position(place);
      for (std::int64_t c = 0; first >= 0 && c < group_inputs; ++c) {
        total += x.values[first + c * plane] * weights.values[(at[1] * group_inputs + c) * taps + tap];
      }
      ++tap;
    });
    return total;
  });
  return from_channels_first(result, options.channels_last);
}

Tensor conv_transpose(const Tensor& input, const Tensor& weights, const ConvOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const std::vector<Slide> slides = slides_of(spatial(weights), options, false);
  const std::int64_t group_inputs = weights.shape[0] / options.groups;
  const std::int64_t group_outputs = weights.shape[1];
  const std::int64_t taps = count(spatial(weights));
  Sizes shape{x.shape[0], group_outputs * options.groups};
  for (std::size_t i = 0; i < slides.size(); ++i) {
    const Slide& slide = slides[i];
    shape.push_back((x.shape[i + 2] - 1) * slide.stride + slide.span() - slide.padding.before -
                    slide.padding.after + entry<std::int64_t>(options.output_padding, i, 0));
  }
  // Each input element adds its weighted window to the result.
  Tensor result(shape, DType::Float32);
  for_each(x.shape, [&](const Sizes& at) {
    std::int64_t tap = 0;
    for_each_tap(at, slides, [&](Sizes& place) {
      for (std::int64_t o = 0; o < group_outputs; ++o) {
        place[1] = at[1] / group_inputs * group_outputs + o;
        const std::int64_t to = result.position(place);
        if (to >= 0) result.values[to] += x[at] * weights.values[(at[1] * group_outputs + o) * taps + tap];
      }
      ++tap;
    });
  });
  result = cast(result + per_channel(options.bias, result), promote(x, weights));
  return from_channels_first(result, options.channels_last);
}

Tensor average_pool(const Tensor& input, const Sizes& window, const PoolOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const std::vector<Slide> slides = pool_slides(x, window, options);
  const Sizes shape = slid_shape(x, x.shape[1], slides, options.ceil_mode);
  const Tensor result = tabulate(shape, floating(x.dtype), [&](const Sizes& at) {
    double total = 0;
    double counted = 0;
    for_each_tap(at, slides, [&](const Sizes& place) {
      const bool inside = x.position(place) >= 0;
      bool overhangs = false;
      for (std::size_t i = 0; i < slides.size(); ++i) {
        overhangs |= place[i + 2] >= x.shape[i + 2] + slides[i].padding.after;
      }
      if (inside) total += x[place];
      if (inside || (options.count_include_pad && !overhangs)) ++counted;
    });
    return total / counted;
  });
  return from_channels_first(result, options.channels_last);
}

Selection max_pool_with_indices(const Tensor& input, const Sizes& window, const PoolOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const Tensor positions =
      to_channels_first(reshape(arange({}, 0, count(x.shape)), Shape(input.shape)), options.channels_last);
  const std::vector<Slide> slides = pool_slides(x, window, options);
  const Sizes shape = slid_shape(x, x.shape[1], slides, options.ceil_mode);
  const Tensor winners = tabulate(shape, DType::Int32, [&](const Sizes& at) {
    std::int64_t best = -1;
    for_each_tap(at, slides, [&](const Sizes& place) {
      const std::int64_t position = x.position(place);
      if (position < 0 || (best >= 0 && std::isnan(x.values[best]))) return;
      if (best < 0 || !(x.values[position] <= x.values[best])) best = position;
    });
    return positions.values.at(best);
  });
  const Tensor indices = from_channels_first(winners, options.channels_last);
  return {gather(reshape(input, {-1}), indices), indices};
}

Tensor max_pool(const Tensor& input, const Sizes& window, const PoolOptions& options) {
  return max_pool_with_indices(input, window, options).values;
}

Tensor global_average_pool(const Tensor& x, const GlobalPoolOptions& options) {
  return mean(x, spatial_axes(x, options.channels_last), {.keep_dims = true});
}

Tensor global_max_pool(const Tensor& x, const GlobalPoolOptions& options) {
  return max(x, spatial_axes(x, options.channels_last), {.keep_dims = true});
}

Tensor batch_norm(const Tensor& input, const Tensor& means, const Tensor& variances,
                  const NormOptions& options) {
  const Tensor x = widened(to_channels_first(input, options.channels_last));
  const Tensor deviation = sqrt(widened(per_channel(variances, x)) + options.epsilon);
  return scaled_by_channel((x - per_channel(means, x)) / deviation, input.dtype, options);
}

Tensor instance_norm(const Tensor& input, const NormOptions& options) {
  return group_norm(input, options.channels_last ? input.shape.back() : input.shape[1], options);
}

Tensor group_norm(const Tensor& input, std::int64_t groups, const NormOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const Tensor grouped = standardised(reshape(x, {x.shape[0], groups, -1}), {2}, options.epsilon);
  return scaled_by_channel(reshape(grouped, Shape(x.shape)), input.dtype, options);
}

Tensor layer_norm(const Tensor& x, const NormOptions& options) {
  return cast(standardised(x, options.axes, options.epsilon) * options.scale + options.bias, x.dtype);
}

Tensor rms_norm(const Tensor& x, const NormOptions& options) {
  const Tensor power = mean(square(widened(x)), options.axes, {.keep_dims = true});
  return cast(x / sqrt(power + options.epsilon) * options.scale + options.bias, x.dtype);
}

Tensor local_response_norm(const Tensor& input, std::int64_t size, const LocalResponseOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const Tensor result = tabulate(x.shape, x.dtype, [&](const Sizes& at) {
    double squares = 0;
    Sizes neighbour = at;
    for (std::int64_t i = 0; i < size; ++i) {
      neighbour[1] = at[1] - (size - 1) / 2 + i;
      if (x.position(neighbour) >= 0) squares += x[neighbour] * x[neighbour];
    }
    return x[at] / std::pow(options.bias + options.alpha * squares / static_cast<double>(size), options.beta);
  });
  return from_channels_first(result, options.channels_last);
}

}  // namespace tessera::reference
