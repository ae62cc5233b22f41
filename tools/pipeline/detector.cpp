#include "tools/pipeline/detector.hpp"

#include <algorithm>
#include <cmath>

#include <tessera/ops.hpp>

#include "tools/pipeline/colour.hpp"

namespace tessera::pipeline {
namespace {

constexpr float ruled_out = -std::numeric_limits<float>::infinity();
constexpr std::int64_t most_drawn_boxes = 1000;

Tensor output_named(const std::vector<Value>& outputs, const std::string& name) {
  for (const Value& output : outputs) {
    if (output.name == name) return cast(output.tensor, DType::Float32);
  }
  fail_usage("--boxes: there is no output '{}'; the last step gives {}", name, list_names(outputs));
}

Tensor columns_of(const Tensor& table, std::int64_t first, std::int64_t end) {
  return slice(table, 1, {first, end});
}

Candidates from_two_outputs(const std::vector<Value>& outputs, const BoxOptions& options) {
  const Tensor scores = output_named(outputs, options.outputs[0]);
  const Tensor boxes = output_named(outputs, options.outputs[1]);
  const std::int64_t count = boxes.shape().elements() / 4;
  const bool fits =
      boxes.rank() > 0 && boxes.shape()[-1] == 4 && scores.rank() > 0 &&
      (scores.shape().elements() == count || scores.shape().elements() == count * scores.shape()[-1]);
  if (!fits) {
    fail_usage("--boxes takes scores [N, classes] and then boxes [N, 4], but '{}' is {} and '{}' is {}",
               options.outputs[0], to_string(scores.shape()), options.outputs[1], to_string(boxes.shape()));
  }
  Tensor table = reshape(scores, {count, count == 0 ? 1 : -1});
  if (const std::int64_t classes = table.shape()[1]; options.background && classes > 1)
    table = pad(columns_of(table, 1, classes), {0, {1, 0}}, {.value = ruled_out});
  return {table, reshape(boxes, {count, 4})};
}

/// v5 has a row for each box, with an objectness after its coordinates. v8 has a column, without one.
Candidates from_yolo(const std::vector<Value>& outputs, const std::string& name, const View& view) {
  const Tensor output = output_named(outputs, name);
  const Shape& shape = output.shape();
  std::int64_t cells = 0;
  for (const int stride : {8, 16, 32}) cells += (view.height / stride) * (view.width / stride);
  // On a small picture there can be fewer boxes than classes.
  const bool is_v5 = shape.rank() == 3 && shape[2] != cells && (shape[1] == 3 * cells || shape[1] > shape[2]);
  const std::int64_t first_class = is_v5 ? 5 : 4;
  if (shape.rank() != 3 || shape[0] != 1 || shape[is_v5 ? 2 : 1] <= first_class) {
    fail_usage(
        "--boxes takes two outputs, or YOLO's [1, N, 5 + classes] or [1, 4 + classes, N], but '{}' is {}",
        name, to_string(shape));
  }
  if (shape == Shape{1, 300, 6})
    fail_usage("--boxes: '{}' is {}, which holds finished boxes and not candidates; write it as .npy", name,
               to_string(shape));
  const Tensor rows = is_v5 ? squeeze(output, {0}) : transpose(squeeze(output, {0}), {1, 0});
  Tensor scores = columns_of(rows, first_class, rows.shape()[1]);
  if (is_v5) scores = scores * columns_of(rows, 4, 5);
  const Tensor best = unsqueeze(max(scores, {1}), {1});
  return {where(greater_equal(scores, best), scores, ruled_out), columns_of(rows, 0, 4)};
}

Tensor corners_of(const Tensor& boxes, BoxOrder format) {
  if (format == BoxOrder::Xyxy) return boxes;
  if (format == BoxOrder::Yxyx)
    return reshape(flip(reshape(boxes, {boxes.shape()[0], 2, 2}), {2}), boxes.shape());
  return convert_boxes(boxes, BoxFormat::CentreSize, BoxFormat::Corners);
}

/// Cut to the picture.
Tensor corners_in_pixels(const Tensor& corners, const Placement& placement, const Shape& picture) {
  std::vector<Tensor> columns(4);
  for (const int side : {0, 1}) {
    const Placement::Axis& axis = placement.axes[side];
    // Axes count rows first, and boxes x first. A flip swaps the ends.
    for (const int end : {0, 1}) {
      const int from = 2 * end + 1 - side;
      columns[2 * (axis.scale < 0 ? 1 - end : end) + 1 - axis.from] =
          clip(columns_of(corners, from, from + 1) * axis.scale + axis.offset, 0, picture[axis.from]);
    }
  }
  return concat(columns, 1);
}

}  // namespace

Candidates candidates_of(const Pipeline& steps, const Graph& graph, const BoxOptions& options) {
  if (!graph.source.picture)
    throw Error(ErrorCode::InvalidArgument, "--boxes takes images, and this is an array");
  const bool is_yolo = options.outputs.size() == 1;
  Candidates candidates;
  if (!is_yolo) candidates = from_two_outputs(graph.outputs, options);
  const View view = steps.detector_view(graph);
  if (is_yolo) candidates = from_yolo(graph.outputs, options.outputs[0], view);
  candidates.corners =
      corners_of(candidates.corners, options.format.value_or(is_yolo ? BoxOrder::Cxcywh : BoxOrder::Xyxy));
  const Size span = options.span.value_or(is_yolo ? Size{view.width, view.height} : Size{1, 1});
  candidates.placement = view.placement.then(stretched({view.height, view.width}, {span.height, span.width}));

  const std::int64_t classes = candidates.scores.shape()[1];
  const std::int64_t unnamed = classes - std::ssize(options.labels);
  const bool has_background = !is_yolo && options.background && classes > 1;
  if (!options.labels_file.empty() && unnamed != 0 && (unnamed != 1 || !has_background)) {
    fail_usage("--labels: {} has {} names, but the detector has {} classes", options.labels_file,
               options.labels.size(), classes);
  }
  return candidates;
}

Tensor with_boxes_drawn(const Tensor& picture, const Candidates& candidates, const BoxOptions& options) {
  const Tensor& corners = candidates.corners;
  Tensor coloured = picture.shape()[2] == 1 ? with_channels(picture, 3) : picture;
  if (corners.shape()[0] == 0) return coloured;
  const Detections found = select_detections(
      corners, candidates.scores,
      // Here a score that equals the threshold counts.
      {.threshold = options.threshold > 0 ? std::nextafter(options.threshold, 0.0F) : -1e-30F,
       .iou = options.iou,
       .capacity = std::min(corners.shape()[0], most_drawn_boxes)});
  // Cyan, green, red, yellow, magenta, orange and blue. Class 1 is most often the only one after the
  // background.
  const Tensor palette = picture.engine().tensor(
      {7, 3}, std::vector<float>{0, 1, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 1, 0.5F, 0, 0, 0.4F, 1});
  const Shape& shape = picture.shape();
  return draw_boxes(
      coloured, corners_in_pixels(found.boxes, candidates.placement, shape),
      {.count = found.count,
       .colours = gather(palette, mod(found.classes, 7), 0),
       .size = static_cast<float>(std::max<std::int64_t>(std::min(shape[0], shape[1]) / 240, 2)),
       .layout = ImageLayout::Hwc});
}

}  // namespace tessera::pipeline
