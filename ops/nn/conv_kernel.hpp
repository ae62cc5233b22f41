#pragma once

#include "ops/nn/window.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {

/// Channels that one step of a convolution's loop takes: a texel's worth.
inline constexpr std::int64_t conv_step_channels = 4;

/// One pass of a convolution. Its inputs are x, the weights and, if there is one, an addend: the bias, or
/// what earlier passes made of the channels before.
struct Convolution {
  Window window;
  bool is_transposed = false;
  std::int64_t groups = 1;
  std::int64_t group_inputs = 0;  ///< Channels of a group.
  std::int64_t group_outputs = 0;
  std::int64_t first_channel = 0;  ///< Those of each group's inputs that this pass sums.
  std::int64_t end_channel = 0;
};

/// How a convolution's loop is written.
enum class ConvForm : std::uint8_t {
  Looped,         ///< The least text, for work that costs a driver more to compile than to run.
  Compact,        ///< Loops over most taps.
  WrittenOut,     ///< Overlapping windows then share their fetches.
  SharedWeights,  ///< The same, with the work group's weights staged in shared memory.
  Winograd,       ///< The same, with two thirds of the products. The block's rows come in pairs.
};

bool suits_winograd(const Convolution& conv);

glsl::Values conv_block(const Convolution& conv, glsl::Invocation& in, const glsl::Block& block);

/// Adds the pass's third input, if it has one, to the sums of these elements.
void add_addend(const Convolution& conv, glsl::Invocation& in, const std::vector<glsl::Index>& elements,
                glsl::Values& sums);

/// Adds to a GPU's other schedules those that run it as a tiled matrix product, in front if they are faster.
Schedules with_tilings(const DeviceProfile& device, const Convolution& conv, const Shape& output,
                       const Schedules& others);
void convolve_in_tiles(const Convolution& conv, glsl::Invocation& in, const glsl::Block& block);

/// Input channels whose weights are staged at one time, for `outputs` output channels. 0 if not even one step
/// fits.
std::int64_t staged_channels(const Convolution& conv, ConvForm form, std::int64_t outputs);

Schedules conv_schedules(const DeviceProfile& device, const Convolution& conv, const Shape& output);

}  // namespace tessera::ops
