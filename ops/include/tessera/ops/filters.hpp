#pragma once

/// @file
/// Filters that make each pixel from a square window, which reaches `radius` pixels to each side.
///
/// A NaN or a huge value affects only the windows that hold it. Unless a filter says that it gives floats,
/// results keep the input's dtype, and integers round to nearest.
///
/// @see operand.hpp for the rules that all ops share.

#include <optional>

#include <tessera/ops/resample.hpp>

namespace tessera {

struct FilterOptions {
  ImageLayout layout = ImageLayout::Auto;
  Edge edge = Edge::Clamp;  ///< `Edge::Constant` reads 0.
};

/// The mean of each window. The cost hardly grows with the radius.
TESSERA_API Tensor box_blur(const Tensor& x, int radius, const FilterOptions& options = {});
/// The least value of each window. The cost hardly grows with the radius.
TESSERA_API Tensor erode(const Tensor& x, int radius, const FilterOptions& options = {});
/// The greatest value of each window. The cost hardly grows with the radius.
TESSERA_API Tensor dilate(const Tensor& x, int radius, const FilterOptions& options = {});

/// The middle value of each window. The radius can be 10 at most, or 21 for bytes; 1 and 2 are by far the
/// fastest. Takes no int64.
TESSERA_API Tensor median_filter(const Tensor& x, int radius, const FilterOptions& options = {});

struct BilateralOptions {
  ImageLayout layout = ImageLayout::Auto;
  Edge edge = Edge::Clamp;
  std::optional<int> radius;  ///< Of a round window, up to 62. By default 1.5 `space_sigma`, rounded.
};
/// A blur that keeps edges, as OpenCV's does.
///
/// A neighbour's weight is a Gaussian of its distance in pixels, times a Gaussian of its difference in
/// colour. That difference is summed over up to four channels, in the tensor's own units.
TESSERA_API Tensor bilateral_filter(const Tensor& x, float space_sigma, float colour_sigma,
                                    const BilateralOptions& options = {});

/// Smooths `x`, but gives it the edges of `guide`. Use it to fit a rough mask to its picture. The result is
/// floats in the units of `x`, and the cost hardly grows with the radius.
///
/// `guide` has the same height and width, and is [H, W] or has up to four channels. Wherever its variance is
/// below `epsilon`, it counts as flat.
TESSERA_API Tensor guided_filter(const Tensor& x, const Tensor& guide, int radius, const Operand& epsilon,
                                 const FilterOptions& options = {});

enum class GradientKernel {
  Sobel,    ///< The difference of the two neighbours, smoothed across by 1 2 1.
  Scharr,   ///< That difference, smoothed across by 3 10 3.
  Central,  ///< Half of that difference, with no smoothing.
};
struct GradientOptions {
  GradientKernel kernel = GradientKernel::Sobel;
  ImageLayout layout = ImageLayout::Auto;
  Edge edge = Edge::Clamp;
};
/// Floats of the input's shape. One that is not used costs nothing.
struct Gradients {
  Tensor magnitude;
  Tensor x;  ///< Positive where values grow to the right.
  Tensor y;  ///< Positive where values grow downwards.
};
/// How steeply a picture changes at each pixel.
TESSERA_API Gradients gradients(const Tensor& x, const GradientOptions& options = {});

}  // namespace tessera
