#pragma once

// Filters that make each pixel from a square window around it, of `radius` pixels on each side. A NaN or a
// huge value affects only the windows that hold it. Results keep the input's dtype, and integers round to
// nearest, unless a filter says that it gives floats. <tessera/ops/operand.hpp> gives the rules of ownership,
// thread and blocking.

#include <optional>

#include <tessera/ops/resample.hpp>

namespace tessera {

struct FilterOptions {
  ImageLayout layout = ImageLayout::Auto;
  Edge edge = Edge::Clamp;  ///< The constant is 0.
};

/// The mean, the least and the greatest value of each window. Their cost hardly grows with the radius.
TESSERA_API Tensor box_blur(const Tensor& x, int radius, const FilterOptions& options = {});
TESSERA_API Tensor erode(const Tensor& x, int radius, const FilterOptions& options = {});
TESSERA_API Tensor dilate(const Tensor& x, int radius, const FilterOptions& options = {});

/// The middle value of each window. The radius can be 10 at most, or 21 for bytes; 1 and 2 are by far the
/// fastest. Takes no int64.
TESSERA_API Tensor median_filter(const Tensor& x, int radius, const FilterOptions& options = {});

struct BilateralOptions {
  ImageLayout layout = ImageLayout::Auto;
  Edge edge = Edge::Clamp;
  std::optional<int> radius;  ///< Of a round window, up to 62. By default 1.5 `space_sigma`, rounded.
};
/// A blur that keeps edges, as OpenCV's. A neighbour counts by a Gaussian of its distance in pixels, and by
/// one of its difference in colour. That is the sum of the differences in up to four channels, in the
/// tensor's own units.
TESSERA_API Tensor bilateral_filter(const Tensor& x, float space_sigma, float colour_sigma,
                                    const BilateralOptions& options = {});

/// Smooths `x`, but gives it the edges of `guide`, as for fitting a rough mask to its picture. Gives floats
/// in the units of `x`. The guide has the same size, and is [H, W] or has up to four channels. Where its
/// variance is below `epsilon`, it counts as flat. The cost hardly grows with the radius.
TESSERA_API Tensor guided_filter(const Tensor& x, const Tensor& guide, int radius, const Operand& epsilon,
                                 const FilterOptions& options = {});

enum class GradientKernel {
  Sobel,    ///< The difference of the two neighbours, summed across by 1 2 1.
  Scharr,   ///< The same by 3 10 3.
  Central,  ///< Half of that difference alone.
};
struct GradientOptions {
  GradientKernel kernel = GradientKernel::Sobel;
  ImageLayout layout = ImageLayout::Auto;
  Edge edge = Edge::Clamp;
};
/// Floats of the input's shape. One that is not used costs nothing.
struct Gradients {
  Tensor magnitude;
  Tensor x;  ///< Positive where values grow to the right,
  Tensor y;  ///< and where they grow downwards.
};
TESSERA_API Gradients gradients(const Tensor& x, const GradientOptions& options = {});

}  // namespace tessera
