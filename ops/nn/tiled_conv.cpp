// A convolution as a matrix product, whose rows are pixels and whose columns are output channels. The windows
// are gathered as they are staged, and never stored.

#include "ops/linalg/tiled_product.hpp"
#include "ops/linalg/tiling.hpp"
#include "ops/linalg/winograd.hpp"
#include "ops/nn/conv_kernel.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using glsl::Values;

/// With fewer output channels or pixels, most of a tile would be empty.
constexpr std::int64_t least_tiled_outputs = 12;
/// A tile gathers each tap anew. With few channels, that costs more than to share windows in registers.
/// In halves it does not.
constexpr std::int64_t most_outputs_of_thin_layer = 48;

/// A small layer has too few pixels for tiles to fill the chip. Teams do, and share windows as well.
constexpr std::int64_t most_pixels_of_small_layer = 1024;
constexpr std::int64_t most_products_of_small_layer = 200'000'000;

class WindowReader {
 public:
  /// Under Winograd the depth leaves out the rows of the window.
  WindowReader(const Convolution& conv, glsl::Invocation& in, bool is_winograd)
      : conv_(conv), window_(conv.window), in_(in), taps_(window_.taps) {
    if (is_winograd) taps_[0] = 1;
  }

  [[nodiscard]] std::int64_t depth() const {
    return round_up(channels(), conv_step_channels) * taps_.elements();
  }

  [[nodiscard]] Factor input(Index at, const Coord& k, int row) const {
    auto [channel, tap, exists] = place_of(k, row);
    for (int spatial = 0; spatial < window_.rank(); ++spatial) {
      Coord& position = at[window_.axis(spatial)];
      position = window_.position(spatial, position, tap[spatial]);
      // Without padding only unwanted outputs reach outside, but their NaN would have Winograd's sums redone.
      if (window_.before[spatial] > 0 || window_.after[spatial] > 0 || taps_ != window_.taps)
        exists = exists && inside(position, in_.input_shape(0)[window_.axis(spatial)]);
    }
    at[window_.channel_axis()] = channel;
    return {in_.read(0, at), exists};
  }

  [[nodiscard]] Factor weight(const Index& at, const Coord& k, int row) const {
    const auto [channel, tap, exists] = place_of(k, row);
    Index from{at[window_.channel_axis()], channel};
    from.insert(from.end(), tap.begin(), tap.end());
    return {in_.read(1, from), exists};
  }

 private:
  struct Place {
    Coord channel;
    Index tap;
    Value exists;
  };

  [[nodiscard]] std::int64_t channels() const { return conv_.end_channel - conv_.first_channel; }

  /// The depth goes through all taps of a texel's channels before the next, so that the cache has their
  /// overlap.
  [[nodiscard]] Place place_of(const Coord& k, int row) const {
    const Coord step = k / conv_step_channels;
    const Coord channel = step / taps_.elements() * conv_step_channels + k % conv_step_channels;
    Index tap = unflatten(step % taps_.elements(), taps_);
    tap[0] = tap[0] + row;
    return {channel + conv_.first_channel, tap,
            channels() % conv_step_channels == 0 ? Value(true) : channel < Coord(channels())};
  }

  const Convolution& conv_;
  const Window& window_;
  glsl::Invocation& in_;
  Shape taps_;
};

/// Winograd's transform turns Inf into NaN, and can overflow where the plain sum does not. Such sums are made
/// again, in a loop that other invocations skip.
void redo_spoiled(const Convolution& conv, glsl::Invocation& in, const std::vector<Index>& elements,
                  Values& sums) {
  Value total = 0.0F;
  for (std::size_t i = 0; i < sums.size(); ++i)
    total = total + select(inside(elements[i], in.output_shape()), abs(sums[i]), 0.0F);
  const Value is_spoiled = is_nan(total) || math::is_inf(total);
  for (Value& sum : sums) sum = select(is_spoiled, 0.0F, sum);
  const WindowReader plain(conv, in, false);
  in.loop({0, choose(is_spoiled, plain.depth(), 0)}, sums, [&](const Coord& k) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const auto [x, has_x] = plain.input(elements[i], k, 0);
      const auto [weight, has_weight] = plain.weight(elements[i], k, 0);
      sums[i] = sums[i] + select(has_x, convert(x, glsl::Type::Float), 0.0F) * select(has_weight, weight, 0);
    }
  });
}

}  // namespace

Schedules with_tilings(const DeviceProfile& device, const Convolution& conv, const Shape& output,
                       const Schedules& others) {
  const Window& window = conv.window;
  const std::int64_t channels = conv.end_channel - conv.first_channel;
  const ProductSize size{1, output.elements() / output[window.channel_axis()], conv.group_outputs,
                         round_up(channels, conv_step_channels) * window.taps.elements()};
  if (conv.groups > 1 || conv.is_transposed || channels == 0 ||
      std::min(size.rows, size.columns) < least_tiled_outputs)
    return others;
  std::optional<ProductSize> pairs;
  // An invocation may have to redo up to eight sets of sums.
  if (suits_winograd(conv) && 8 * size.depth <= 3 * glsl::max_loop_steps) {
    const std::int64_t height = output[window.axis(0)];
    pairs = {1, size.rows / height * ceil_div(height, winograd::outputs), size.columns,
             size.depth / winograd::taps};
  }
  const Schedules tiled = tiled_schedules(device, size, pairs);
  const auto form = static_cast<ConvForm>(others.front().form);
  const bool shares_windows =
      (form == ConvForm::SharedWeights || form == ConvForm::Winograd) && window.taps.elements() > 1;
  const bool is_thin = channels < 2 * conv_step_channels || (size.columns <= most_outputs_of_thin_layer &&
                                                             device.choices.arithmetic == Precision::Float32);
  const bool is_small = window.taps.elements() > 1 && window.stride.elements() == 1 &&
                        size.rows <= most_pixels_of_small_layer &&
                        size.rows * size.columns * size.depth <= most_products_of_small_layer;
  const bool tiles_win = size.is_worth_tiles() && !(shares_windows && is_thin) && !is_small;
  return tiles_win ? joined(tiled, others) : joined(others, tiled);
}

void convolve_in_tiles(const Convolution& conv, glsl::Invocation& in, const glsl::Block& block) {
  const bool is_winograd = Tiling::of(block.schedule).is_winograd;
  const WindowReader reader(conv, in, is_winograd);
  const auto finish = [&](const std::vector<Index>& elements, Values& sums) {
    if (is_winograd) redo_spoiled(conv, in, elements, sums);
    add_addend(conv, in, elements, sums);
  };
  multiply_in_tiles({.column_axis = conv.window.channel_axis(),
                     .depth = reader.depth(),
                     .left = {std::bind_front(&WindowReader::input, &reader), !conv.window.channels_last},
                     .right = {std::bind_front(&WindowReader::weight, &reader), true},
                     .paired_axis = conv.window.axis(0),
                     .winograd_axis = conv.window.axis(0),
                     .finish = finish},
                    in, block);
}

}  // namespace tessera::ops
