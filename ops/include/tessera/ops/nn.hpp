#pragma once

/// @file
/// Layers of networks: convolution, pooling and normalisation.
///
/// Inputs are [N, C, spatial...], or [N, spatial..., C] with `channels_last`. Results are laid out as their
/// input is. Convolution and pooling take one to three spatial axes.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <vector>

#include <tessera/ops/operand.hpp>

namespace tessera {

/// One number for each spatial axis, or one for all. The same goes for the lists of `Padding` here.
using SpatialSizes = std::vector<std::int64_t>;

struct ConvOptions {
  Tensor bias;                   ///< [O], or none.
  SpatialSizes stride;           ///< 1 if empty.
  std::vector<Padding> padding;  ///< Zeros around the input. None if empty.
  SpatialSizes dilation;         ///< 1 if empty.
  std::int64_t groups = 1;
  bool channels_last = false;
};
/// Cross-correlation with `weights` [O, C / groups, kernel...], whatever the input's layout.
/// On a GPU, a large 3x3 layer uses Winograd's transform, which rounds a little differently.
TESSERA_API Tensor conv(const Tensor& x, const Tensor& weights, const ConvOptions& options = {});

struct ConvTransposeOptions {
  Tensor bias;                   ///< [O], or none.
  SpatialSizes stride;           ///< 1 if empty.
  std::vector<Padding> padding;  ///< Taken off the result. None if empty.
  SpatialSizes output_padding;   ///< Added to the end of the result. 0 if empty.
  SpatialSizes dilation;         ///< 1 if empty.
  std::int64_t groups = 1;
  bool channels_last = false;
};
/// The transpose of `conv`, with `weights` [C, O / groups, kernel...]. An axis of size n becomes
/// `(n - 1) * stride + (kernel - 1) * dilation + 1 - before - after + output_padding`.
TESSERA_API Tensor conv_transpose(const Tensor& x, const Tensor& weights,
                                  const ConvTransposeOptions& options = {});

struct DeformConvOptions {
  Tensor mask;                   ///< Multiplies each sample: [N, G * taps, result...], or none.
  Tensor bias;                   ///< [O], or none.
  SpatialSizes stride;           ///< 1 if empty.
  std::vector<Padding> padding;  ///< None if empty.
  SpatialSizes dilation;         ///< 1 if empty.
  std::int64_t groups = 1;
  bool channels_last = false;  ///< Also of the offsets and the mask.
};
/// As `conv`, but each tap of each window is moved by an offset of its own. Taps interpolate linearly between
/// elements, and read zeros outside the input.
///
/// `offsets` is [N, G * taps * spatial axes, result...], counted in elements. For a picture each offset is
/// (dy, dx). The input's channels form G groups, and each group has its own offsets.
TESSERA_API Tensor deform_conv(const Tensor& x, const Tensor& weights, const Tensor& offsets,
                               const DeformConvOptions& options = {});

struct Col2ImOptions {
  SpatialSizes stride;           ///< 1 if empty.
  std::vector<Padding> padding;  ///< What lands there is dropped. None if empty.
  SpatialSizes dilation;         ///< 1 if empty.
};
/// Puts windows back together into an image [N, C, sizes...], and sums where they overlap. PyTorch calls this
/// `fold`.
///
/// `x` is [N, C * taps, windows]. Each column goes where `conv` would read that window. There can be any
/// number of spatial axes.
TESSERA_API Tensor col2im(const Tensor& x, const Shape& sizes, const SpatialSizes& window,
                          const Col2ImOptions& options = {});

struct PoolOptions {
  SpatialSizes stride;           ///< The window's size if empty.
  std::vector<Padding> padding;  ///< None if empty. Padding never wins a maximum.
  SpatialSizes dilation;         ///< 1 if empty.
  /// Keeps a last window that overhangs the padding, unless it would start past the input's end.
  bool ceil_mode = false;
  /// An average counts padding as zeros. What `ceil_mode` overhangs never counts.
  bool count_include_pad = false;
  bool channels_last = false;
};
TESSERA_API Tensor average_pool(const Tensor& x, const SpatialSizes& window, const PoolOptions& options = {});
TESSERA_API Tensor max_pool(const Tensor& x, const SpatialSizes& window, const PoolOptions& options = {});
/// `pow(sum(pow(abs(x), p)), 1 / p)` over each window, for a positive `p`.
TESSERA_API Tensor lp_pool(const Tensor& x, const SpatialSizes& window, float p,
                           const PoolOptions& options = {});
/// As `max_pool`, and also gives where each maximum lies, as a row-major position in the whole of `x`. Among
/// equal values, the first wins.
TESSERA_API Selection max_pool_with_indices(const Tensor& x, const SpatialSizes& window,
                                            const PoolOptions& options = {});

struct GlobalPoolOptions {
  bool channels_last = false;
};
/// The mean over all spatial axes, of which there can be any number. They stay, with size 1.
TESSERA_API Tensor global_average_pool(const Tensor& x, const GlobalPoolOptions& options = {});
/// The maximum over all spatial axes, of which there can be any number. They stay, with size 1.
TESSERA_API Tensor global_max_pool(const Tensor& x, const GlobalPoolOptions& options = {});

/// @name Normalisation
/// Unless it says otherwise, each gives `(x - mean) / sqrt(variance + epsilon) * scale + bias`. Statistics
/// are computed in float32.
/// @{

struct ChannelNormOptions {
  Tensor scale;  ///< [C], or none.
  Tensor bias;   ///< [C], or none.
  float epsilon = 1e-5f;
  bool channels_last = false;
};
/// Normalises by the given statistics, each of shape [C].
TESSERA_API Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                              const ChannelNormOptions& options = {});
/// Normalises each channel of each sample by its own statistics.
TESSERA_API Tensor instance_norm(const Tensor& x, const ChannelNormOptions& options = {});
/// Cuts each sample's channels into `groups` runs, and normalises each run by its own statistics.
TESSERA_API Tensor group_norm(const Tensor& x, std::int64_t groups, const ChannelNormOptions& options = {});

struct LayerNormOptions {
  AxesOrAll axes = {-1};  ///< What the statistics are taken over.
  Tensor scale;           ///< Broadcasts to `x`, or none.
  Tensor bias;            ///< Broadcasts to `x`, or none.
  float epsilon = 1e-5f;
};
/// Normalises over `options.axes`. The tensor can have any shape.
TESSERA_API Tensor layer_norm(const Tensor& x, const LayerNormOptions& options = {});
/// `x / sqrt(mean(x * x) + epsilon) * scale + bias`. The tensor can have any shape.
TESSERA_API Tensor rms_norm(const Tensor& x, const LayerNormOptions& options = {});

struct LocalResponseOptions {
  float alpha = 1e-4f;
  float beta = 0.75f;
  float bias = 1;
  bool channels_last = false;
};
/// `x / pow(bias + alpha / size * s, beta)`, where `s` sums the squares of the `size` channels that start
/// `(size - 1) / 2` before the element's own.
TESSERA_API Tensor local_response_norm(const Tensor& x, std::int64_t size,
                                       const LocalResponseOptions& options = {});

/// @}

}  // namespace tessera
