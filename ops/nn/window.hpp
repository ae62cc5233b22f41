#pragma once

// The geometry that convolution and pooling share.

#include <tessera/ops/nn.hpp>

#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// Each shape has one entry for each spatial axis. A kernel can capture it.
struct Window {
  Shape taps;
  Shape stride;
  Shape dilation;
  Shape before;
  Shape after;
  bool channels_last = false;

  [[nodiscard]] int rank() const { return taps.rank(); }
  [[nodiscard]] int channel_axis() const { return channels_last ? rank() + 1 : 1; }
  /// The tensor's axis for a spatial one.
  [[nodiscard]] int axis(int spatial) const { return spatial + (channels_last ? 1 : 2); }
  /// The input elements from the first tap to the last.
  [[nodiscard]] std::int64_t span(int spatial) const { return (taps[spatial] - 1) * dilation[spatial] + 1; }
  /// Where a tap of the window for `output` falls, along one spatial axis.
  [[nodiscard]] glsl::Coord position(int spatial, const glsl::Coord& output, const glsl::Coord& tap) const {
    return output * stride[spatial] + tap * dilation[spatial] - before[spatial];
  }
};

/// The number of spatial axes of `x`, which must be real and have one to three.
int spatial_rank(std::string_view op, const Tensor& x);
/// One entry for each of `rank` axes, all at least `least`, which is also what an empty list stands for.
Shape per_axis(std::string_view op, std::string_view role, const SpatialSizes& sizes, int rank,
               std::int64_t least);
Window checked_window(std::string_view op, const Shape& taps, const SpatialSizes& stride,
                      const SpatialSizes& dilation, const std::vector<Padding>& padding, bool channels_last);
/// `input` with each spatial axis replaced by the number of windows along it.
Shape windows_in(std::string_view op, const Shape& input, const Window& window, bool ceil_mode = false);

/// Of the input of windows that slide over it. Each result lies at the centre of its window.
Placement windowed_placement(const Signature& op, const Window& window, bool ceil_mode = false);

/// Calls `body` with each tap. Axes are written out rather than looped over while at most `most_written_out`
/// taps result, those first along which the block is longest, since there its windows overlap.
void for_each_tap(glsl::Invocation& in, const glsl::Block& block, const Window& window,
                  std::int64_t most_written_out, glsl::Values& carried,
                  const std::function<void(const glsl::Index& tap)>& body);

}  // namespace tessera::ops
