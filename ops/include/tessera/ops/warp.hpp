#pragma once

/// @file
/// Moves pictures by matrices and boxes, which a plan may compute at run time.
///
/// A point is (x, y), and the centre of the top left pixel is (0, 0), as in OpenCV. Results keep the
/// picture's dtype and layout. If a matrix has no inverse, or holds NaN, the result is `fill`.
///
/// N matrices or boxes give a batch of N results. If the picture has no batch axis, the result gets a new
/// first one. Either all N read one picture, or each reads its own from a batch of N.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <optional>

#include <tessera/ops/resample.hpp>

namespace tessera {

struct WarpOptions {
  std::optional<std::int64_t> height;  ///< Of the result. By default the picture's own.
  std::optional<std::int64_t> width;   ///< Of the result. By default the picture's own.
  ImageLayout layout = ImageLayout::Auto;
  Interpolation interpolation = Interpolation::Linear;
  Edge edge = Edge::Constant;
  float fill = 0;  ///< The value for `Edge::Constant`, in the tensor's own range.
  /// Matrices map the result's points to the picture's. By default they map the picture's to the result's.
  bool inverse = false;
  std::optional<int> alpha_axis;  ///< Weighs colours by their alpha; see `mix_by_alpha`.
};

/// Moves a picture by affine `matrices`, [2, 3] or [N, 2, 3].
TESSERA_API Tensor warp_affine(const Tensor& x, const Tensor& matrices, const WarpOptions& options = {});
/// Moves a picture by perspective `matrices`, [3, 3] or [N, 3, 3].
TESSERA_API Tensor warp_perspective(const Tensor& x, const Tensor& matrices, const WarpOptions& options = {});

/// Turns a picture anticlockwise about its centre. `degrees` is a number, or a tensor of rank 0 or 1.
TESSERA_API Tensor rotate(const Tensor& x, const Operand& degrees, const WarpOptions& options = {});

/// Stretches each of `boxes`, [4] or [N, 4], over the result. A box is (x1, y1, x2, y2), where pixel i spans
/// i to i + 1. There is one sample for each pixel of the result; `roi_align` averages more.
TESSERA_API Tensor crop_and_resize(const Tensor& x, const Tensor& boxes, const WarpOptions& options);

/// Finds the rotation, scale and shift that bring the points `from` nearest to the points `to`, by least
/// squares. The result is float32 matrices [..., 2, 3], for `warp_affine`.
///
/// Both inputs are [..., K, 2], and their leading axes broadcast. If all of `from` coincide, the scale is 0.
TESSERA_API Tensor fit_similarity(const Tensor& from, const Tensor& to);

}  // namespace tessera
