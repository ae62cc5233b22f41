#pragma once

// Ops that read between elements. Results keep the input's dtype; integers round to nearest.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <tessera/ops/image.hpp>
#include <tessera/ops/operand.hpp>
#include <tessera/views.hpp>

namespace tessera {

enum class Interpolation { Nearest, Linear, Cubic };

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
  /// The axes that `sizes`, `scales` and `roi` speak of.
  AxesOrAll axes = all_axes;
  std::vector<std::int64_t> sizes;  ///< Either these,
  std::vector<float> scales;        ///< or these. The new size rounds down.
  Interpolation interpolation = Interpolation::Linear;
  CoordinateMode coordinates = CoordinateMode::HalfPixel;
  NearestMode nearest = NearestMode::RoundPreferFloor;
  AspectPolicy aspect = AspectPolicy::Stretch;
  /// Widens the linear and cubic filters when shrinking, so that every element counts.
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

/// `resize(picture, {.axes = {0, 1}, .sizes = {720, 1280}})`.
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

/// Samples `x`, [N, C, H, W], at the points of `grid`, [N, H', W', 2], and gives [N, C, H', W']; likewise
/// with one or three spatial axes. A point is (x, y) or (x, y, z), where -1..1 spans the input.
TESSERA_API Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options = {});

struct BlurOptions {
  ImageLayout layout = ImageLayout::Auto;
  /// Pixels on each side of the centre; by default 3 sigma, rounded up.
  std::optional<int> radius;
  Edge edge = Edge::Clamp;        ///< The constant is 0.
  std::optional<int> alpha_axis;  ///< Weighs colours by their alpha; see `mix_by_alpha`.
};

/// Blurs along the height and the width, in a pass for each. `sigma` is in pixels; 0 changes nothing.
TESSERA_API Tensor gaussian_blur(const Tensor& x, float sigma, const BlurOptions& options = {});

// ---- Pictures with straight alpha. `alpha_axis` is the axis of their four channels, of which alpha is the
// last. Without it, the ops above treat all channels alike, which is right for premultiplied colours.

/// `mix(x)`, but each colour counts by its alpha, so that those under transparent pixels leave no halo. `mix`
/// takes means or maxima of pixels, as a pool does, and is applied twice. Alpha, the colours of pixels that
/// stay transparent, and a result that has no four channels on that axis, are as `mix(x)` gives them.
TESSERA_API Tensor mix_by_alpha(const Tensor& x, int alpha_axis,
                                const std::function<Tensor(const Tensor&)>& mix);

struct FillOptions {
  int alpha_axis = -1;  ///< The rows and the columns are the last two of the other axes.
  /// Pixels that are further than this from any that shows stay as they are. By default none do.
  std::optional<std::int64_t> reach;
};

/// Gives transparent pixels the colours of nearby ones that show, and changes nothing else. That prepares a
/// picture for a model or a convolution, whose result cannot be divided by alpha.
TESSERA_API Tensor fill_transparent(const Tensor& x, const FillOptions& options = {});

}  // namespace tessera
