#pragma once

/// @file
/// What follows a detector: converting, selecting and drawing boxes. Nothing here waits for the GPU.
///
/// Unless an op says otherwise, a box is (x1, y1, x2, y2) along the last axis, and pixel i spans i to i + 1.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <optional>

#include <tessera/ops/image.hpp>
#include <tessera/ops/operand.hpp>

namespace tessera {

enum class BoxFormat {
  Corners,     ///< x1, y1, x2, y2
  CornerSize,  ///< x1, y1, width, height
  CentreSize,  ///< x, y, width, height
};
/// Converts boxes from one format to another. The result is floats.
TESSERA_API Tensor convert_boxes(const Tensor& boxes, BoxFormat from, BoxFormat to);

/// The intersection over union of each of `a`, [..., N, 4], with each of `b`, [..., M, 4], as float32
/// [..., N, M]. It is 0 for boxes that share no area.
TESSERA_API Tensor box_iou(const Tensor& a, const Tensor& b);

struct DetectionOptions {
  Operand threshold = 0.5F;  ///< Only scores above this count.
  /// A box is dropped if it overlaps a better, kept box by more than this, as intersection over union.
  Operand iou = 0.5F;
  /// A better box of any class can drop a box. Otherwise only one of the same class can.
  bool across_classes = false;
  std::int64_t capacity = 100;  ///< The most boxes in the result.
};
/// The boxes that were kept, best first. All but `count` have `capacity` rows, with zeros from row `count`
/// on.
struct Detections {
  Tensor boxes;
  Tensor scores;
  Tensor classes;  ///< int32.
  Tensor indices;  ///< int32: each box's place among the candidates, for gathering its landmarks or mask.
  Tensor count;    ///< int32: how many survived. If that is above the capacity, the worst are missing.
};
/// Non-maximum suppression of one picture's candidates.
///
/// `boxes` is [N, 4]. `scores` is [N], or [N, classes], in which case each box gets its best class. Boxes of
/// equal score keep their order, and a score of NaN is never kept. As in ONNX, a box may give its corners in
/// either order. To `box_iou` and `draw_boxes`, one whose second corner comes first is empty.
TESSERA_API Detections select_detections(const Tensor& boxes, const Tensor& scores,
                                         const DetectionOptions& options = {});

struct MarkOptions {
  /// How many marks to draw, as an integer tensor of one element. By default all, up to 16,000.
  Tensor count;
  /// RGB as [3] for all marks, or [N, 3] for each. Floats span 0..1, and integers 0..255. By default green.
  Tensor colours;
  /// In pixels: the thickness of an outline, which lies inside its box, or the radius of a point.
  float size = 2;
  ImageLayout layout = ImageLayout::Auto;
};
/// Draws the outlines of `boxes`, [N, 4], on a grey, RGB or RGBA picture. Marks are opaque, and earlier ones
/// lie on top.
TESSERA_API Tensor draw_boxes(const Tensor& picture, const Tensor& boxes, const MarkOptions& options = {});
/// As `draw_boxes`, but draws discs. `points` is [N, 2], or [N, K, 2] for marks of K points each. A point is
/// (x, y), and the centre of the top left pixel is (0, 0).
TESSERA_API Tensor draw_points(const Tensor& picture, const Tensor& points, const MarkOptions& options = {});

}  // namespace tessera
