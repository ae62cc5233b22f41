#pragma once

// Pictures moved by matrices and boxes that may be computed at run time. A point is (x, y), and the centre of
// the top left pixel is (0, 0), as in OpenCV. Results keep the picture's dtype and layout.
//
// N matrices or boxes give a batch of N results, on a new first axis if the picture has none. They all read
// one picture, or each its own of a batch of N. Where a matrix has no inverse, or holds NaN, the result is
// `fill`. <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <cstdint>
#include <optional>

#include <tessera/ops/resample.hpp>

namespace tessera {

struct WarpOptions {
  /// Of the result. By default the picture's own.
  std::optional<std::int64_t> height;
  std::optional<std::int64_t> width;
  ImageLayout layout = ImageLayout::Auto;
  Interpolation interpolation = Interpolation::Linear;
  Edge edge = Edge::Constant;
  float fill = 0;  ///< That constant, in the tensor's own range.
  /// A matrix takes the result's points to the picture's, and not the picture's to the result's.
  bool inverse = false;
  std::optional<int> alpha_axis;  ///< Weighs colours by their alpha; see `mix_by_alpha`.
};

/// `matrices` is [2, 3] or [N, 2, 3],
TESSERA_API Tensor warp_affine(const Tensor& x, const Tensor& matrices, const WarpOptions& options = {});
/// and here [3, 3] or [N, 3, 3].
TESSERA_API Tensor warp_perspective(const Tensor& x, const Tensor& matrices, const WarpOptions& options = {});

/// Turns a picture anticlockwise about its centre. `degrees` is a number, or a tensor of rank 0 or 1.
TESSERA_API Tensor rotate(const Tensor& x, const Operand& degrees, const WarpOptions& options = {});

/// Stretches each of `boxes`, [4] or [N, 4], over the result. A box is (x1, y1, x2, y2), where pixel i spans
/// i to i + 1. There is one sample for each pixel of the result; `roi_align` averages more.
TESSERA_API Tensor crop_and_resize(const Tensor& x, const Tensor& boxes, const WarpOptions& options);

/// The rotation, scale and shift that bring the points `from` nearest to the points `to`, by least squares,
/// as float32 matrices [..., 2, 3] for `warp_affine`. Both are [..., K, 2], and their leading axes broadcast.
/// If all of `from` coincide, the scale is 0.
TESSERA_API Tensor fit_similarity(const Tensor& from, const Tensor& to);

}  // namespace tessera
