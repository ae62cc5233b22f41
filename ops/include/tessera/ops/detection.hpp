#pragma once

// What follows a detector: boxes, their suppression, and marks on a picture. Unless an op says otherwise, a
// box is (x1, y1, x2, y2) along the last axis, and pixel i spans i to i + 1. Nothing here waits for the GPU.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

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
/// Gives floats.
TESSERA_API Tensor convert_boxes(const Tensor& boxes, BoxFormat from, BoxFormat to);

/// The intersection over union of each of `a`, [..., N, 4], with each of `b`, [..., M, 4], as float32
/// [..., N, M]. It is 0 for boxes that share no area.
TESSERA_API Tensor box_iou(const Tensor& a, const Tensor& b);

struct DetectionOptions {
  Operand threshold = 0.5F;  ///< Only scores above this count.
  /// A box is dropped if its intersection over union with a better one that is kept is above this.
  Operand iou = 0.5F;
  bool across_classes = false;  ///< Otherwise only a box of the same class drops it.
  std::int64_t capacity = 100;
};
/// The best first. Each tensor has `capacity` rows, with zeros from row `count` on.
struct Detections {
  Tensor boxes;
  Tensor scores;
  Tensor classes;  ///< This and the next two are int32.
  Tensor indices;  ///< Among the candidates, for gathering their landmarks or masks.
  Tensor count;    ///< Of all that survive. If that passes the capacity, the worst are missing.
};
/// Non-maximum suppression of one picture's candidates. `boxes` is [N, 4], and `scores` is [N], or [N,
/// classes] to give each box its best class. Of equal scores the first comes first, and NaN is never kept.
TESSERA_API Detections select_detections(const Tensor& boxes, const Tensor& scores,
                                         const DetectionOptions& options = {});

struct MarkOptions {
  Tensor count;    ///< An integer of one element: only so many are drawn. By default all, up to 16,000.
  Tensor colours;  ///< RGB as [3], or [N, 3] with one for each mark: 0..1, or 0..255 for integers. By default
                   ///< green.
  float size =
      2;  ///< In pixels: the thickness of an outline, which lies inside its box, or a point's radius.
  ImageLayout layout = ImageLayout::Auto;
};
/// A grey, RGB or RGBA picture with the outlines of `boxes`, [N, 4]. Marks are opaque, and earlier ones lie
/// on top.
TESSERA_API Tensor draw_boxes(const Tensor& picture, const Tensor& boxes, const MarkOptions& options = {});
/// The same with discs at `points`, [N, 2], or [N, K, 2] for marks of K points each. A point is (x, y), and
/// the centre of the top left pixel is (0, 0).
TESSERA_API Tensor draw_points(const Tensor& picture, const Tensor& points, const MarkOptions& options = {});

}  // namespace tessera
