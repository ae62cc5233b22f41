#include "ops/nn/conv_kernel.hpp"

#include <map>

#include "glsl/work_group.hpp"
#include "ops/linalg/winograd.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using glsl::Values;

/// Every device has 16 KB of shared memory.
constexpr std::int64_t most_staged_weights = 4096;

/// Multiply-adds in the body of the innermost loop.
std::int64_t largest_body(ConvForm form) {
  if (form == ConvForm::Looped) return 64;
  return form == ConvForm::Compact ? 320 : 2400;
}

/// The window as the staged weights see it.
Shape staged_taps(const Window& window, ConvForm form) {
  Shape taps = window.taps;
  if (form == ConvForm::Winograd) taps[0] = winograd::products;
  return taps;
}

class ConvWriter {
 public:
  ConvWriter(const Convolution& conv, glsl::Invocation& in, const glsl::Block& block)
      : conv_(conv),
        window_(conv.window),
        in_(in),
        block_(block),
        form_(static_cast<ConvForm>(block.schedule.form)),
        channels_(block.along[window_.channel_axis()]),
        channel_stride_(stride_along(window_.channel_axis())),
        row_stride_(stride_along(window_.axis(0))),
        sums_(block.elements.size(), 0.0F) {}

  Values write() {
    if (form_ == ConvForm::Winograd) {
      sum_by_winograd();
    } else if (form_ == ConvForm::SharedWeights) {
      sum_with_shared_weights();
    } else {
      sum_channels(conv_.first_channel, conv_.end_channel - conv_.first_channel, weights_from_texture());
    }
    sum_team(in_, block_, sums_);
    add_addend(conv_, in_, block_.elements, sums_);
    return std::move(sums_);
  }

 private:
  /// The weights of one input channel and tap, for each of the block's output channels.
  using WeightSource = std::function<Values(const Coord& channel, const Index& tap)>;

  /// How far apart two neighbours along an axis are among the block's elements.
  [[nodiscard]] std::size_t stride_along(int axis) const {
    std::size_t stride = 1;
    for (std::size_t inner = axis + 1; inner < block_.along.size(); ++inner)
      stride *= block_.along[inner].size();
    return stride;
  }

  [[nodiscard]] std::size_t channel_of(std::size_t element) const {
    return element / channel_stride_ % channels_.size();
  }
  [[nodiscard]] Coord group_of(const Coord& output) const {
    return conv_.groups == 1 ? Coord() : output / conv_.group_outputs;
  }

  Value weight(const Coord& output, const Coord& channel, const Index& tap) {
    Index at{output, channel};
    if (conv_.is_transposed)
      at = {group_of(output) * conv_.group_inputs + channel, output - group_of(output) * conv_.group_outputs};
    at.insert(at.end(), tap.begin(), tap.end());
    return convert(in_.read(1, at), glsl::Type::Float);
  }

  WeightSource weights_from_texture() {
    return [this](const Coord& channel, const Index& tap) {
      Values weights;
      for (const Coord& output : channels_) weights.push_back(weight(output, channel, tap));
      return weights;
    };
  }

  /// Nothing where no invocation has an input under this tap.
  std::optional<Value> input(Index at, const Coord& channel, const Index& tap) {
    Value exists = true;
    for (int spatial = 0; spatial < window_.rank(); ++spatial) {
      Coord& position = at[window_.axis(spatial)];
      const std::int64_t size = in_.input_shape(0)[window_.axis(spatial)];
      const std::int64_t stride = window_.stride[spatial];
      if (conv_.is_transposed) {
        const Coord spread = position + window_.before[spatial] - tap[spatial] * window_.dilation[spatial];
        exists = exists && inside(spread, size * stride) && equal(spread % stride, Coord(0));
        position = spread / stride;
        continue;
      }
      position = window_.position(spatial, position, tap[spatial]);
      // Without padding only unwanted outputs reach outside, but their NaN would have Winograd's block
      // redone.
      if (window_.before[spatial] > 0 || window_.after[spatial] > 0 || form_ == ConvForm::Winograd)
        exists = exists && inside(position, size);
    }
    if (exists.is_constant() && exists.integer() == 0) return std::nullopt;
    Coord& own = at[window_.channel_axis()];
    own = group_of(own) * conv_.group_inputs + channel;
    return select(exists, convert(in_.read(0, at), glsl::Type::Float), 0.0F);
  }

  void add_products(const Coord& channel, const Index& tap, const Value& counts, const WeightSource& source) {
    const Values weights = source(channel, tap);
    std::vector<std::optional<Value>> inputs(sums_.size());
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      inputs[i] = channel_of(i) > 0 && conv_.groups == 1 ? inputs[i - channel_stride_]
                                                         : input(block_.elements[i], channel, tap);
      if (const std::optional<Value>& x = inputs[i])
        sums_[i] = sums_[i] + select(counts, *x * weights[channel_of(i)], 0.0F);
    }
  }

  void add_step(const Coord& first, std::int64_t count, const Value& counts, const WeightSource& source) {
    if (form_ == ConvForm::Winograd) return add_winograd_step(first, count, source);
    for_each_tap(in_, block_, window_, largest_body(form_) / (count * std::ssize(sums_)), sums_,
                 [&](const Index& tap) {
                   for (std::int64_t channel = 0; channel < count; ++channel)
                     add_products(first + channel, tap, counts, source);
                 });
  }

  void sum_channels(const Coord& first, std::int64_t count, const WeightSource& source) {
    const std::int64_t whole = count - count % conv_step_channels;
    in_.loop({block_.team_member * conv_step_channels, whole, block_.schedule.team * conv_step_channels},
             sums_, [&](const Coord& offset) { add_step(first + offset, conv_step_channels, true, source); });
    if (whole < count) add_step(first + whole, count - whole, equal(block_.team_member, Coord(0)), source);
  }

  // ---- Weights in shared memory. All invocations of the work group have the same output channels.

  /// What is staged for a tap or, under Winograd, for the column of taps that starts with it.
  Values staged_weights(const Coord& output, const Coord& channel, const Index& tap) {
    if (form_ != ConvForm::Winograd) return {weight(output, channel, tap)};
    std::array<Value, winograd::taps> column;
    for (int row = 0; row < winograd::taps; ++row) column.at(row) = weight(output, channel, {row, tap[1]});
    const auto transformed = winograd::transform_weights(column);
    return Values(transformed.begin(), transformed.end());
  }

  /// The shared array is [quads of outputs, `count` channels, taps].
  void stage(const glsl::SharedTexels& shared, const Coord& first, std::int64_t count) {
    const Shape taps = staged_taps(window_, form_);
    Shape shares = window_.taps;
    if (form_ == ConvForm::Winograd) shares[0] = 1;
    const Shape items{ceil_div(std::ssize(channels_), 4), count, shares.elements()};
    Values none;
    barrier(in_.builder());
    in_.loop({block_.local_index, items.elements(), block_.group_size}, none, [&](const Coord& item) {
      const Index at = unflatten(item, items);
      std::array<Values, 4> lanes;
      for (int lane = 0; lane < 4; ++lane)
        lanes.at(lane) =
            staged_weights(channels_[0] + at[0] * 4 + lane, first + at[1], unflatten(at[2], shares));
      for (std::int64_t row = 0; row < std::ssize(lanes[0]); ++row) {
        shared.store((at[0] * count + at[1]) * taps.elements() + at[2] + row * shares.elements(),
                     {lanes[0][row], lanes[1][row], lanes[2][row], lanes[3][row]});
      }
    });
    barrier(in_.builder());
  }

  void sum_with_shared_weights() {
    const std::int64_t quads = ceil_div(std::ssize(channels_), 4);
    const Shape taps = staged_taps(window_, form_);
    const std::int64_t chunk = staged_channels(conv_, form_, 4 * quads);
    const glsl::SharedTexels shared(in_.builder(), chunk * taps.elements() * quads);
    const auto sum_chunk = [&](const Coord& first, std::int64_t count) {
      stage(shared, first, count);
      sum_channels(first, count, [&](const Coord& channel, const Index& tap) {
        Values weights;
        for (std::int64_t quad = 0; quad < quads; ++quad) {
          std::ranges::copy(
              shared.load((channel - first + quad * count) * taps.elements() + flatten(tap, taps)),
              std::back_inserter(weights));
        }
        return weights;
      });
    };
    const std::int64_t rest = (conv_.end_channel - conv_.first_channel) % chunk;
    in_.loop({conv_.first_channel, conv_.end_channel - rest, chunk}, sums_,
             [&](const Coord& first) { sum_chunk(first, chunk); });
    if (rest > 0) sum_chunk(conv_.end_channel - rest, rest);
  }

  // ---- Winograd's transform down the columns. Until the end, there are four sums for each run of two rows.

  /// The elements at which those runs start.
  [[nodiscard]] std::vector<std::size_t> run_starts() const {
    std::vector<std::size_t> starts;
    for (std::size_t i = 0; i < block_.elements.size(); ++i) {
      if (i / row_stride_ % winograd::outputs == 0) starts.push_back(i);
    }
    return starts;
  }

  void add_winograd_step(const Coord& first, std::int64_t count, const WeightSource& source) {
    const std::vector<std::size_t> starts = run_starts();
    for (std::int64_t column = 0; column < window_.taps[1]; ++column) {
      for (std::int64_t channel = 0; channel < count; ++channel) {
        std::map<std::size_t, std::array<Value, winograd::products>> inputs;
        for (const std::size_t start : starts) {
          if (channel_of(start) > 0) continue;
          for (int row = 0; row < winograd::products; ++row)
            inputs[start].at(row) =
                input(block_.elements[start], first + channel, {row, column}).value_or(0.0F);
          inputs[start] = winograd::transform_inputs(inputs[start]);
        }
        for (int row = 0; row < winograd::products; ++row) {
          const Values weights = source(first + channel, {row, column});
          for (std::size_t run = 0; run < starts.size(); ++run) {
            const std::size_t output = channel_of(starts[run]);
            Value& sum = sums_[run * winograd::products + row];
            sum = sum + inputs.at(starts[run] - output * channel_stride_).at(row) * weights[output];
          }
        }
      }
    }
  }

  void sum_by_winograd() {
    const std::vector<std::size_t> starts = run_starts();
    sums_.assign(starts.size() * winograd::products, 0.0F);
    sum_with_shared_weights();
    Values results(block_.elements.size());
    for (std::size_t run = 0; run < starts.size(); ++run) {
      const auto rows = winograd::transform_sums(std::span(sums_).subspan(run * winograd::products));
      for (std::size_t row = 0; row < rows.size(); ++row)
        results[starts[run] + row * row_stride_] = rows.at(row);
    }
    sums_ = std::move(results);
    redo_unless_finite();
  }

  /// The transform turns Inf into NaN, and can overflow where the plain sum does not. Such a block is summed
  /// again, in a loop that other blocks skip.
  void redo_unless_finite() {
    Value total = 0.0F;
    for (const Value& sum : sums_) total = total + abs(sum);
    const Value is_spoiled = is_nan(total) || math::is_inf(total);
    for (Value& sum : sums_) sum = select(is_spoiled, 0.0F, sum);
    const Shape steps{conv_.end_channel - conv_.first_channel, winograd::taps, winograd::taps};
    in_.loop({0, choose(is_spoiled, steps.elements(), 0)}, sums_, [&](const Coord& step) {
      const Index at = unflatten(step, steps);
      add_products(at[0] + conv_.first_channel, {at[1], at[2]}, true, weights_from_texture());
    });
  }

  const Convolution& conv_;
  const Window& window_;
  glsl::Invocation& in_;
  const glsl::Block& block_;
  ConvForm form_;
  const std::vector<Coord>& channels_;
  std::size_t channel_stride_;
  std::size_t row_stride_;
  Values sums_;
};

}  // namespace

bool suits_winograd(const Convolution& conv) {
  const Window& window = conv.window;
  return window.rank() == 2 && window.taps == Shape{winograd::taps, winograd::taps} &&
         window.stride[0] == 1 && window.dilation[0] == 1 && conv.groups == 1 && !conv.is_transposed &&
         (conv.end_channel - conv.first_channel) * (window.taps.elements() + 1) <= 4 * glsl::max_loop_steps;
}

std::int64_t staged_channels(const Convolution& conv, ConvForm form, std::int64_t outputs) {
  const std::int64_t channels = conv.end_channel - conv.first_channel;
  const std::int64_t fitting = most_staged_weights / (outputs * staged_taps(conv.window, form).elements());
  if (channels <= fitting) return channels;
  // A chunk that divides the channels spares the shader a second copy of its loop.
  const std::int64_t largest = fitting - fitting % conv_step_channels;
  for (std::int64_t chunk = largest; chunk > 0; chunk -= conv_step_channels) {
    if (channels % chunk == 0) return chunk;
  }
  return largest;
}

void add_addend(const Convolution& conv, glsl::Invocation& in, const std::vector<Index>& elements,
                Values& sums) {
  for (std::size_t i = 0; i < sums.size() && in.input_count() > 2; ++i) {
    const Index& at = elements[i];
    sums[i] =
        sums[i] + in.read(2, in.input_shape(2).rank() == 1 ? Index{at[conv.window.channel_axis()]} : at);
  }
}

Values conv_block(const Convolution& conv, glsl::Invocation& in, const glsl::Block& block) {
  if (!block.schedule.cooperates) return ConvWriter(conv, in, block).write();
  convolve_in_tiles(conv, in, block);
  return {};
}

}  // namespace tessera::ops
