#include "ops/conv_kernel.hpp"

#include "glsl/work_group.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using glsl::Values;

/// Multiply-adds in the body of the innermost loop.
constexpr std::int64_t compact_body = 320;
constexpr std::int64_t written_out_body = 2400;
/// Every device has 16 KB of shared memory.
constexpr std::int64_t most_staged_weights = 4096;

class ConvWriter {
 public:
  ConvWriter(const Convolution& conv, glsl::Invocation& in, const glsl::Block& block)
      : conv_(conv),
        window_(conv.window),
        in_(in),
        block_(block),
        form_(static_cast<ConvForm>(block.schedule.form)),
        channels_(block.along[window_.channel_axis()]),
        sums_(block.elements.size(), 0.0F) {
    for (std::size_t inner = window_.channel_axis() + 1; inner < block.along.size(); ++inner)
      channel_stride_ *= block.along[inner].size();
  }

  Values write() {
    if (form_ == ConvForm::SharedWeights) {
      sum_with_shared_weights();
    } else {
      sum_channels(conv_.first_channel, conv_.end_channel - conv_.first_channel,
                   [&](const Coord& channel, const Index& tap) {
                     Values weights;
                     for (const Coord& output : channels_) weights.push_back(weight(output, channel, tap));
                     return weights;
                   });
    }
    sum_team(in_, block_, sums_);
    for (std::size_t i = 0; i < sums_.size() && in_.input_count() > 2; ++i) {
      const Index& at = block_.elements[i];
      sums_[i] =
          sums_[i] + in_.read(2, in_.input_shape(2).rank() == 1 ? Index{at[window_.channel_axis()]} : at);
    }
    return std::move(sums_);
  }

 private:
  /// The weights of one input channel and tap, for each of the block's output channels.
  using WeightSource = std::function<Values(const Coord& channel, const Index& tap)>;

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
      if (window_.before[spatial] > 0 || window_.after[spatial] > 0)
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
      const std::size_t output = i / channel_stride_ % channels_.size();
      inputs[i] = output > 0 && conv_.groups == 1 ? inputs[i - channel_stride_]
                                                  : input(block_.elements[i], channel, tap);
      if (const std::optional<Value>& x = inputs[i])
        sums_[i] = sums_[i] + select(counts, *x * weights[output], 0.0F);
    }
  }

  void add_step(const Coord& first, std::int64_t count, const Value& counts, const WeightSource& source) {
    const std::int64_t body = form_ == ConvForm::Compact ? compact_body : written_out_body;
    for_each_tap(in_, block_, window_, body / (count * std::ssize(sums_)), sums_, [&](const Index& tap) {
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

  /// All invocations of the work group have the same output channels.
  void sum_with_shared_weights() {
    const std::int64_t quads = ceil_div(std::ssize(channels_), 4);
    const std::int64_t taps = window_.taps.elements();
    const std::int64_t chunk = staged_channels(conv_, 4 * quads);
    const glsl::SharedTexels shared(in_.builder(), chunk * taps * quads);
    const auto sum_chunk = [&](const Coord& first, std::int64_t count) {
      barrier(in_.builder());
      Values none;
      in_.loop({block_.local_index, count * taps * quads, block_.group_size}, none,
               [&](const Coord& position) {
                 const Index at = unflatten(position, {quads, count, taps});
                 std::array<Value, 4> lanes;
                 for (int lane = 0; lane < 4; ++lane)
                   lanes.at(lane) =
                       weight(channels_[0] + at[0] * 4 + lane, first + at[1], unflatten(at[2], window_.taps));
                 shared.store(position, lanes);
               });
      barrier(in_.builder());
      sum_channels(first, count, [&](const Coord& channel, const Index& tap) {
        Values weights;
        for (std::int64_t quad = 0; quad < quads; ++quad) {
          std::ranges::copy(shared.load((channel - first + quad * count) * taps + flatten(tap, window_.taps)),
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

  const Convolution& conv_;
  const Window& window_;
  glsl::Invocation& in_;
  const glsl::Block& block_;
  ConvForm form_;
  const std::vector<Coord>& channels_;
  std::size_t channel_stride_ = 1;
  Values sums_;
};

}  // namespace

std::int64_t staged_channels(const Convolution& conv, std::int64_t outputs) {
  const std::int64_t channels = conv.end_channel - conv.first_channel;
  const std::int64_t fitting = most_staged_weights / (outputs * conv.window.taps.elements());
  if (channels <= fitting) return channels;
  // A chunk that divides the channels spares the shader a second copy of its loop.
  const std::int64_t largest = fitting - fitting % conv_step_channels;
  for (std::int64_t chunk = largest; chunk > 0; chunk -= conv_step_channels) {
    if (channels % chunk == 0) return chunk;
  }
  return largest;
}

Values conv_block(const Convolution& conv, glsl::Invocation& in, const glsl::Block& block) {
  return ConvWriter(conv, in, block).write();
}

}  // namespace tessera::ops
