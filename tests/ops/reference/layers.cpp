#include "tests/ops/reference/layers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

namespace tessera::reference {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

double broadcast_at(const Tensor& x, const Sizes& at) { return x.values[x.broadcast_position(at)]; }

Sizes ending_in(Sizes sizes, const Sizes& end) {
  std::ranges::copy(end, sizes.end() - std::ssize(end));
  return sizes;
}

/// The element of keys or values that the query at `at` reads.
double of_shared_head(const Tensor& x, const Tensor& queries, Sizes at, const Sizes& end) {
  for (int axis = 0; axis < x.rank() - 2; ++axis) at[axis] = at[axis] * x.shape[axis] / queries.shape[axis];
  return x[ending_in(at, end)];
}

/// `pool(box, place, pixel)` gives a bin, where `box` is {top, left, bottom, right} in pixels.
template <class Pool>
Tensor for_each_bin(const Tensor& input, const Tensor& boxes, const RoiOptions& options, const Pool& pool) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const auto element = [&](const Sizes& at) -> double {
    auto picture = static_cast<std::int64_t>(broadcast_at(options.pictures, {at[0]}));
    if (picture < 0) picture += x.shape[0];
    if (picture < 0 || picture >= x.shape[0]) return 0;
    std::array box{boxes[{at[0], 1}], boxes[{at[0], 0}], boxes[{at[0], 3}], boxes[{at[0], 2}]};
    for (double& corner : box) corner *= options.scale;
    return pool(box, Sizes{at[2], at[3]}, Sizes{x.shape[2], x.shape[3]},
                [&](std::int64_t row, std::int64_t column) { return x[{picture, at[1], row, column}]; });
  };
  return from_channels_first(
      tabulate({boxes.shape[0], x.shape[1], options.height, options.width}, floating(x.dtype), element),
      options.channels_last);
}

/// How windows lie along each axis, as `conv` has them.
struct Lattice {
  template <class Options>
  Lattice(const Sizes& sizes, const Sizes& window, const Options& options) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const auto of_axis = [&]<class T>(const std::vector<T>& list, T otherwise) {
        return list.empty() ? otherwise : list[i % list.size()];
      };
      const Padding padding = of_axis(options.padding, Padding());
      taps.push_back(window[i % window.size()]);
      stride.push_back(of_axis(options.stride, std::int64_t{1}));
      dilation.push_back(of_axis(options.dilation, std::int64_t{1}));
      before.push_back(padding.before);
      windows.push_back(
          (sizes[i] + padding.before + padding.after - (taps[i] - 1) * dilation[i] - 1) / stride[i] + 1);
    }
  }

  /// Visits each tap of the window for `at`, [N, C, window...], with its number and its place.
  void for_each_place(const Sizes& at, const std::function<void(std::int64_t, Sizes)>& visit) const {
    std::int64_t number = 0;
    for_each(taps, [&](const Sizes& tap) {
      Sizes place = at;
      for (std::size_t i = 0; i < tap.size(); ++i)
        place[i + 2] = at[i + 2] * stride[i] + tap[i] * dilation[i] - before[i];
      visit(number++, place);
    });
  }

  Sizes taps, stride, dilation, before, windows;
};

Sizes after_channels(const Tensor& x) { return {x.shape.begin() + 2, x.shape.end()}; }

Sizes with_channels(std::int64_t batch, std::int64_t channels, Sizes rest) {
  rest.insert(rest.begin(), {batch, channels});
  return rest;
}

}  // namespace

Tensor attention_scores(const Tensor& queries, const Tensor& keys, const AttentionOptions& options) {
  const std::int64_t depth = queries.shape.back();
  return tabulate(
      ending_in(queries.shape, {keys.shape.end()[-2]}), floating(promote(queries, keys)),
      [&](const Sizes& at) {
        const double bias = broadcast_at(options.bias, at);
        if (broadcast_at(options.mask, at) == 0 || bias == minus_infinity ||
            (options.causal && at.back() > at.end()[-2] + options.past))
          return minus_infinity;
        double product = 0;
        for (std::int64_t i = 0; i < depth; ++i)
          product += queries[ending_in(at, {i})] * of_shared_head(keys, queries, at, {at.back(), i});
        const double score = product * options.scale.value_or(std::pow(depth, -0.5)) + bias;
        return options.softcap == 0 ? score : std::tanh(score / options.softcap) * options.softcap;
      });
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionOptions& options) {
  const Tensor scores = attention_scores(widened(queries), keys, options);
  return tabulate(ending_in(queries.shape, {values.shape.back()}), floating(promote(queries, values)),
                  [&](const Sizes& at) {
                    double total = 0;
                    double weighted = 0;
                    for (std::int64_t key = 0; key < scores.shape.back(); ++key) {
                      const double weight = std::exp(scores[ending_in(at, {key})]);
                      total += weight;
                      weighted += weight * of_shared_head(values, queries, at, {key, at.back()});
                    }
                    return total == 0 ? 0 : weighted / total;
                  });
}

Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                        const RotaryOptions& options) {
  Tensor result = cast(x, floating(x.dtype));
  const std::int64_t pairs = cosines.shape.back();
  for_each(ending_in(x.shape, {pairs}), [&](const Sizes& at) {
    const std::int64_t first = x.position(ending_in(at, {options.interleaved ? 2 * at.back() : at.back()}));
    const std::int64_t second = first + (options.interleaved ? 1 : pairs);
    const auto turned = std::complex(x.values[first], x.values[second]) *
                        std::complex(broadcast_at(cosines, at), broadcast_at(sines, at));
    result.values[first] = narrow(turned.real(), result.dtype);
    result.values[second] = narrow(turned.imag(), result.dtype);
  });
  return result;
}

Tensor roi_align(const Tensor& input, const Tensor& boxes, const RoiOptions& options) {
  const Sizes bins{options.height, options.width};
  return for_each_bin(
      input, boxes, options, [&](const auto& box, const Sizes& bin, const Sizes& sizes, const auto& pixel) {
        std::array<std::vector<double>, 2> points;
        for (std::size_t side = 0; side < 2; ++side) {
          const double length =
              options.aligned ? box[side + 2] - box[side] : std::max(box[side + 2] - box[side], 1.0);
          const double samples = options.samples > 0 ? options.samples : std::ceil(length / bins[side]);
          for (int i = 0; i < samples; ++i)
            points[side].push_back(box[side] - (options.aligned ? 0.5 : 0) +
                                   length * (bin[side] * samples + i + 0.5) / (bins[side] * samples));
        }
        std::vector<double> terms;
        for (const double y : points[0]) {
          for (const double x : points[1]) {
            const bool is_near = y >= -1 && y <= sizes[0] && x >= -1 && x <= sizes[1];
            const double row = std::clamp<double>(y, 0, sizes[0] - 1);
            const double column = std::clamp<double>(x, 0, sizes[1] - 1);
            for (int corner = 0; corner < 4; ++corner) {
              const std::int64_t i = static_cast<std::int64_t>(row) + corner / 2;
              const std::int64_t j = static_cast<std::int64_t>(column) + corner % 2;
              const double weight = (1 - std::abs(row - i)) * (1 - std::abs(column - j));
              terms.push_back(is_near && weight > 0 ? weight * pixel(i, j) : 0);
            }
          }
        }
        if (terms.empty()) return 0.0;
        return options.pooling == RoiPooling::MaxTerm
                   ? std::ranges::max(terms)
                   : 4 * std::reduce(terms.begin(), terms.end()) / terms.size();
      });
}

Tensor roi_pool(const Tensor& input, const Tensor& boxes, const RoiOptions& options) {
  const Sizes bins{options.height, options.width};
  return for_each_bin(
      input, boxes, options, [&](const auto& box, const Sizes& bin, const Sizes& sizes, const auto& pixel) {
        const auto touches = [&](std::size_t side, std::int64_t position) {
          const double start = std::round(box[side]);
          const auto width =
              static_cast<float>(std::max(std::round(box[side + 2]) - start + 1, 1.0) / bins[side]);
          return position - start + 1 > width * bin[side] && position - start < width * (bin[side] + 1);
        };
        std::vector<double> touched;
        for (std::int64_t row = 0; row < sizes[0]; ++row) {
          for (std::int64_t column = 0; column < sizes[1] && touches(0, row); ++column) {
            if (touches(1, column)) touched.push_back(pixel(row, column));
          }
        }
        return touched.empty() ? 0.0 : std::ranges::max(touched);
      });
}

Tensor affine_grid(const Tensor& matrices, const Sizes& sizes, const AffineGridOptions& options) {
  Sizes shape = sizes;
  shape.insert(shape.begin(), matrices.shape[0]);
  shape.push_back(std::ssize(sizes));
  return tabulate(shape, floating(matrices.dtype), [&](const Sizes& at) {
    std::vector<double> point{1};
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const bool spans_centres = options.align_corners && sizes[i] > 1;
      point.insert(point.begin(),
                   2 * (spans_centres ? at[i + 1] / (sizes[i] - 1.0) : (at[i + 1] + 0.5) / sizes[i]) - 1);
    }
    return std::inner_product(point.begin(), point.end(),
                              matrices.values.begin() + matrices.position({at[0], at.back(), 0}), 0.0);
  });
}

Tensor deform_conv(const Tensor& input, const Tensor& weights, const Tensor& offsets,
                   const DeformConvOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  const Tensor moves = to_channels_first(offsets, options.channels_last);
  const Tensor mask = to_channels_first(options.mask, options.channels_last && !options.mask.is_number);
  const Lattice lattice(after_channels(x), after_channels(weights), options);
  const std::int64_t axes = x.rank() - 2;
  const std::int64_t taps = count(lattice.taps);
  const auto element = [&](const Sizes& at) {
    double total = broadcast_at(options.bias, {at[1]});
    const auto in_channel = [&](std::int64_t channel) {
      return with_channels(at[0], channel, {at.begin() + 2, at.end()});
    };
    for (std::int64_t own = 0; own < weights.shape[1]; ++own) {
      const std::int64_t channel = at[1] * options.groups / weights.shape[0] * weights.shape[1] + own;
      const std::int64_t offset_group = channel * (moves.shape[1] / taps / axes) / x.shape[1];
      lattice.for_each_place(at, [&](std::int64_t tap, const Sizes& place) {
        const std::int64_t slot = offset_group * taps + tap;
        std::vector<double> point(axes);
        for (std::int64_t i = 0; i < axes; ++i) point[i] = place[i + 2] + moves[in_channel(slot * axes + i)];
        const double factor = weights.values[(at[1] * weights.shape[1] + own) * taps + tap] *
                              broadcast_at(mask, in_channel(slot));
        // Each pixel counts by a tent around the point.
        for_each(after_channels(x), [&](const Sizes& pixel) {
          double tent = 1;
          for (std::int64_t i = 0; i < axes; ++i) tent *= std::max(0.0, 1 - std::abs(point[i] - pixel[i]));
          if (tent > 0) total += factor * tent * x[with_channels(at[0], channel, pixel)];
        });
      });
    }
    return total;
  };
  return from_channels_first(tabulate(with_channels(x.shape[0], weights.shape[0], lattice.windows),
                                      floating(promote(x, weights)), element),
                             options.channels_last);
}

Tensor col2im(const Tensor& x, const Sizes& sizes, const Sizes& window, const Col2ImOptions& options) {
  const Lattice lattice(sizes, window, options);
  const std::int64_t taps = count(lattice.taps);
  Tensor image(with_channels(x.shape[0], x.shape[1] / taps, sizes), x.dtype);
  std::int64_t visited = 0;
  for_each(with_channels(image.shape[0], image.shape[1], lattice.windows), [&](const Sizes& at) {
    const std::int64_t column = visited++ % x.shape[2];
    lattice.for_each_place(at, [&](std::int64_t tap, const Sizes& place) {
      if (image.position(place) >= 0)
        image.values[image.position(place)] += x[{at[0], at[1] * taps + tap, column}];
    });
  });
  return image;
}

Tensor lp_pool(const Tensor& input, const Sizes& window, double p, const PoolOptions& options) {
  const Tensor x = to_channels_first(input, options.channels_last);
  PoolOptions strided = options;
  if (strided.stride.empty()) strided.stride = window;
  const Lattice lattice(after_channels(x), window, strided);
  const Sizes shape = to_channels_first(max_pool(input, window, options), options.channels_last).shape;
  const auto element = [&](const Sizes& at) {
    double total = 0;
    lattice.for_each_place(at, [&](std::int64_t, const Sizes& place) {
      if (x.position(place) >= 0) total += std::pow(std::abs(x[place]), p);
    });
    return std::pow(total, 1 / p);
  };
  return from_channels_first(tabulate(shape, floating(x.dtype), element), options.channels_last);
}

Tensor reverse_sequence(const Tensor& x, const Tensor& lengths, const SequenceOptions& options) {
  const int axis = x.axis(options.axis);
  return remap(x, x.shape, [&](Sizes at) {
    const auto length =
        static_cast<std::int64_t>(std::min<double>(lengths[{at[x.axis(options.batch_axis)]}], x.shape[axis]));
    if (at[axis] < length) at[axis] = length - at[axis] - 1;
    return at;
  });
}

}  // namespace tessera::reference
