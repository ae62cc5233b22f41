#pragma once

/// @file
/// Ops that read between elements: resizing, sampling, pooling regions and blurring.
///
/// Unless an op says that it gives floats, results keep the input's dtype, and integers round to nearest.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <tessera/ops/image.hpp>
#include <tessera/ops/operand.hpp>
#include <tessera/views.hpp>

namespace tessera {

/// How values between elements are found. Lanczos has three lobes. With `antialias` and `exclude_outside`, a
/// Lanczos resize matches Pillow's.
enum class Interpolation { Nearest, Linear, Cubic, Lanczos };

/// What lies past the ends of an axis that holds a b c.
enum class Edge {
  Clamp,     ///< a a | a b c | c c
  Wrap,      ///< b c | a b c | a b
  Mirror,    ///< b a | a b c | c b
  Constant,  ///< k k | a b c | k k
};

/// Where output element i lies in the input, as ONNX Resize defines it.
enum class CoordinateMode {
  HalfPixel,           ///< (i + 0.5) / scale - 0.5
  HalfPixelSymmetric,  ///< The same, centred where the scaled size is not whole.
  PytorchHalfPixel,    ///< As `HalfPixel`, but 0 for an output of size 1.
  TfHalfPixelForNn,    ///< (i + 0.5) / scale
  AlignCorners,        ///< The first and the last elements meet.
  Asymmetric,          ///< i / scale
  TfCropAndResize,     ///< As `AlignCorners`, over the region of interest.
};

/// How `Interpolation::Nearest` rounds a position. The first two differ only in a tie.
enum class NearestMode { RoundPreferFloor, RoundPreferCeil, Floor, Ceil };

/// How `ResizeOptions::sizes` are met.
enum class AspectPolicy {
  Stretch,
  NotLarger,   ///< One scale for all axes: the largest that passes no size.
  NotSmaller,  ///< One scale for all axes: the smallest that reaches every size.
};

struct ResizeOptions {
  /// The axes that `sizes`, `scales` and `roi` refer to.
  AxesOrAll axes = all_axes;
  std::vector<std::int64_t> sizes;  ///< The new sizes. Give either these or `scales`.
  std::vector<float> scales;        ///< Factors for the sizes. The new size rounds down.
  Interpolation interpolation = Interpolation::Linear;
  CoordinateMode coordinates = CoordinateMode::HalfPixel;
  NearestMode nearest = NearestMode::RoundPreferFloor;
  AspectPolicy aspect = AspectPolicy::Stretch;
  /// Widens the filter when shrinking, so that every element counts.
  bool antialias = false;
  /// Gives no weight to what lies past the edge, which otherwise repeats the edge.
  bool exclude_outside = false;
  float cubic_coefficient = -0.75F;
  /// For `TfCropAndResize`: all starts and then all ends, where 0..1 spans an axis.
  std::vector<float> roi;
  /// For `TfCropAndResize`: the result outside the input.
  float extrapolation_value = 0;
  /// Multiplies a size by its scale in float32, as ONNX does: 100 by 1.05F is then 104, and not 105.
  bool float32_sizes = false;
  std::optional<int> alpha_axis;  ///< Weighs colours by their alpha; see `mix_by_alpha`.
};

/// Resamples along any axes, as in `resize(picture, {.axes = {0, 1}, .sizes = {720, 1280}})`.
TESSERA_API Tensor resize(const Tensor& x, const ResizeOptions& options);

struct LetterboxOptions {
  int width = 0;
  int height = 0;
  ImageLayout layout = ImageLayout::Auto;
  Interpolation interpolation = Interpolation::Linear;
  bool antialias = false;
  float fill = 0;                 ///< In the tensor's own range.
  std::optional<int> alpha_axis;  ///< Weighs colours by their alpha; see `mix_by_alpha`.
};

struct Letterbox {
  Tensor tensor;
  Rect content;  ///< Where the picture lies in it, counted from the first row and column.
};

/// Scales a picture to fit the size, keeping its proportions, and centres it between bars of `fill`.
TESSERA_API Letterbox letterbox(const Tensor& x, const LetterboxOptions& options);

/// What `grid_sample` reads outside its input.
enum class GridPadding { Zeros, Border, Reflection };

struct GridSampleOptions {
  Interpolation interpolation = Interpolation::Linear;
  GridPadding padding = GridPadding::Zeros;
  /// -1 and 1 are the centres of the first and last elements, and not their outer edges.
  bool align_corners = false;
  std::optional<int> alpha_axis;  ///< Weighs colours by their alpha; see `mix_by_alpha`.
};

/// Samples `x`, [N, C, H, W], at the points of `grid`, [N, H', W', 2], and gives [N, C, H', W']. One or three
/// spatial axes work in the same way.
///
/// A point is (x, y) or (x, y, z), where -1..1 spans the input. If `x` is a batch of one, it serves any
/// number of grids.
TESSERA_API Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options = {});

struct AffineGridOptions {
  bool align_corners = false;  ///< As in `GridSampleOptions`.
};

/// Makes the grid with which `grid_sample` applies affine `matrices`, [N, 2, 3].
///
/// For `sizes` of {H, W}, the result is floats [N, H, W, 2]: each matrix times the (x, y, 1) of each element.
/// One or three sizes work in the same way. Along an axis of size 1, the coordinate is 0.
TESSERA_API Tensor affine_grid(const Tensor& matrices, const Shape& sizes,
                               const AffineGridOptions& options = {});

/// @name Regions of interest
/// `x` is [N, C, H, W], and `boxes` is [R, 4], as (x1, y1, x2, y2). Each box is cut into bins, and the result
/// is floats [R, C, height, width].
///
/// A bin is NaN if a corner of its box is NaN or past 500,000. It is also NaN if it covers too many of the
/// picture's pixels. A side of a bin can always have 120 pixels. It can have up to 15,990, as long as the box
/// is at most twice the picture's size.
/// @{

/// What a bin makes of its bilinear samples.
enum class RoiPooling {
  Average,
  MaxTerm,  ///< ONNX's "max": the greatest of the four weighted pixels that any sample would add up.
};

struct RoiAlignOptions {
  std::int64_t height = 1;
  std::int64_t width = 1;
  /// Which picture of the batch each box belongs to: [R] indices, as `gather` takes them. Leave it empty if
  /// there is one picture.
  Tensor pictures;
  float scale = 1;  ///< From the units of the boxes to pixels.
  /// Samples along each side of a bin. 0 takes one for each pixel, rounded up. 1 gives a plain bilinear crop
  /// and resize.
  std::int64_t samples = 0;
  /// Pixel i spans i to i + 1. Otherwise its centre is at i, and a box is at least one pixel large.
  bool aligned = true;
  RoiPooling pooling = RoiPooling::Average;
  bool channels_last = false;
};

/// Crops boxes and resizes them, by pooling evenly spaced samples. A bin without samples is 0.
///
/// A sample up to one pixel beyond the centres of the outermost pixels reads the edge. Further out it reads
/// 0.
TESSERA_API Tensor roi_align(const Tensor& x, const Tensor& boxes, const RoiAlignOptions& options);

/// As in `RoiAlignOptions`.
struct RoiPoolOptions {
  std::int64_t height = 1;
  std::int64_t width = 1;
  Tensor pictures;
  float scale = 1;
  bool channels_last = false;
};

/// The greatest pixel that each bin touches, or 0 if there is none. Corners are rounded to pixels, and both
/// belong to the box.
TESSERA_API Tensor roi_pool(const Tensor& x, const Tensor& boxes, const RoiPoolOptions& options);
/// @}

struct BlurOptions {
  ImageLayout layout = ImageLayout::Auto;
  /// Pixels on each side of the centre; by default 3 sigma, rounded up.
  std::optional<int> radius;
  Edge edge = Edge::Clamp;        ///< `Edge::Constant` reads 0.
  std::optional<int> alpha_axis;  ///< Weighs colours by their alpha; see `mix_by_alpha`.
};

/// Blurs along the height and the width, in a pass for each. `sigma` is in pixels; 0 changes nothing.
TESSERA_API Tensor gaussian_blur(const Tensor& x, float sigma, const BlurOptions& options = {});

/// @name Pictures with straight alpha
/// `alpha_axis` is the axis of a picture's four channels, of which alpha is the last. Without it, resampling
/// treats all channels alike, which is right for premultiplied colours.
/// @{

/// Returns `mix(x)`, with each colour weighted by its alpha. Colours under transparent pixels then leave no
/// halo. `mix` must take means or maxima of pixels, as a pool does. It is called twice.
///
/// Alpha itself is as `mix(x)` gives it, and so are the colours of pixels that stay transparent. If the
/// result does not have four channels on `alpha_axis`, all of it is.
TESSERA_API Tensor mix_by_alpha(const Tensor& x, int alpha_axis,
                                const std::function<Tensor(const Tensor&)>& mix);

struct FillOptions {
  int alpha_axis = -1;  ///< The rows and the columns are the last two of the other axes.
  /// Fills only pixels within this distance of a visible one. By default it fills all.
  std::optional<std::int64_t> reach;
};

/// Gives transparent pixels the colours of nearby visible ones, and changes nothing else. Use it before a
/// model or a convolution, whose result cannot be divided by alpha.
TESSERA_API Tensor fill_transparent(const Tensor& x, const FillOptions& options = {});

/// @}

}  // namespace tessera
