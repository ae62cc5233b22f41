// Suppression of boxes. All results have a fixed size, with zeros after what was found, so nothing waits.

#include <array>
#include <limits>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/selection.hpp>

#include "ops/model/counts.hpp"
#include "ops/model/tflite/layer.hpp"
#include "ops/model/tflite/options.hpp"

namespace tessera::models::detail::tflite {
namespace {

constexpr float no_score = -std::numeric_limits<float>::infinity();

/// Whether each position along the first axis of `x` comes before `count`.
Tensor is_found(const Tensor& x, const Operand& count) {
  const std::int64_t rows = x.shape()[0];
  return reshape(less(arange(x.engine(), 0, rows), count), with_trailing_axes({rows}, x.rank()));
}

/// The first `count` of its rows, and zeros up to `rows`.
Tensor found_rows(const Tensor& x, const Operand& count, std::int64_t rows) {
  std::vector<Padding> padding(x.rank());
  padding[0].after = rows - x.shape()[0];
  return pad(where(is_found(x, count), x, 0), padding);
}

Tensor column_of(const Tensor& table, std::int64_t column) {
  return squeeze(slice(table, 1, {column, column + 1}), {1});
}

/// From NonMaxSuppression's result, the scores and the most to keep, to the boxes' indices, scores and count.
Bindings fixed_selection(const Call& call) {
  const Binding& chosen = call.binding(0);
  const std::int64_t rows = call.integer(2);
  require(rows >= 0 && rows <= max_elements, "it cannot keep {} boxes", rows);
  const Tensor count = chosen.count ? *chosen.count->length : full(call.engine(), {}, call[0].shape()[0]);
  const Tensor indices = cast(column_of(call[0], 2), DType::Int32);
  return {{found_rows(indices, count, rows)}, {found_rows(gather(call[1], indices), count, rows)}, {count}};
}

constexpr Operator selection_of_fixed_size{.uses = "dds", .bind = fixed_selection};

Outputs suppression_layer(Layer& layer) {
  const bool gives_scores = layer.node().type.ends_with("V5");
  if (gives_scores && layer.known(5) != std::vector{0.0}) return layer.refuse("with soft suppression");
  // Here an overlap that equals the threshold suppresses.
  const ValueId overlap = layer.add(
      "Sub", {layer.add("Mul", {layer.real(3), layer.scalar(1 - 0x1p-23F)}), layer.scalar(0x1p-100F)});
  const ValueId chosen =
      layer.add("NonMaxSuppression", {layer.add("Unsqueeze", {layer.real(0), layer.list({0})}),
                                      layer.add("Unsqueeze", {layer.real(1), layer.list({0, 1})}),
                                      layer.stored(2), overlap, layer.real(4)});
  ValueIds results = layer.apply(selection_of_fixed_size, {chosen, layer.real(1), layer.stored(2)}, 3);
  if (!gives_scores) results.erase(results.begin() + 1);
  return results;
}

// ---- TFLite_Detection_PostProcess.

/// Offsets and anchors are a centre and a size, with y before x. Gives [anchors, 4], as two corners.
Tensor decoded_boxes(const Call& call) {
  const std::vector scales{real_option(call, "y_scale"), real_option(call, "x_scale"),
                           real_option(call, "h_scale"), real_option(call, "w_scale")};
  const auto offsets =
      split_evenly(slice(squeeze(call[0], {0}), 1, {0, 4}) / call.engine().tensor({4}, scales), 2, 1);
  const auto anchors = split_evenly(call[2], 2, 1);
  const Tensor centre = offsets[0] * anchors[1] + anchors[0];
  const Tensor half = 0.5F * exp(offsets[1]) * anchors[1];
  return concat({centre - half, centre + half}, 1);
}

/// `scores` is [classes, anchors].
Counted survivors(const Call& call, const Tensor& boxes, const Tensor& scores, std::int64_t most) {
  const Tensor counts = greater_equal(scores, real_option(call, "nms_score_threshold"));
  return non_max_suppression(
      unsqueeze(boxes, {0}), unsqueeze(where(counts, scores, no_score), {0}),
      {.iou = real_option(call, "nms_iou_threshold"), .threshold = no_score, .max_per_class = most});
}

/// Each is [detections, classes of each].
struct Detections {
  Tensor anchors;
  Tensor classes;
  Tensor scores;
  Tensor count;
};

/// Boxes suppress each other by their best scores, whatever their classes. `scores` is [anchors, classes].
Detections across_classes(const Call& call, const Tensor& boxes, const Tensor& scores, std::int64_t most,
                          std::int64_t classes_each) {
  const auto [chosen, count] = survivors(call, boxes, unsqueeze(max(scores, {1}), {0}), most);
  const Tensor anchors = column_of(chosen, 2);
  const Selection best = top_k(gather(scores, anchors), std::min(classes_each, scores.shape()[1]));
  return {broadcast_to(unsqueeze(anchors, {1}), best.values.shape()), best.indices, best.values, count};
}

/// Each class has a suppression of its own, and the best of all survivors are kept.
Detections within_classes(const Call& call, const Tensor& boxes, const Tensor& scores, std::int64_t most) {
  const Tensor by_class = transpose(scores);
  const auto [chosen, count] =
      survivors(call, boxes, by_class, std::min(call.integer("detections_per_class", 100), most));
  const Tensor found = gather_nd(by_class, slice(chosen, 1, {1, 3}));
  const Selection best =
      top_k(where(is_found(found, count), found, no_score), std::min(most, found.shape()[0]));
  const std::vector<Tensor> columns = split_evenly(gather(chosen, best.indices), 3, 1);
  return {columns[2], columns[1], unsqueeze(best.values, {1}), minimum(count, most)};
}

Results postprocess_detections(const Call& call) {
  const Shape& offsets = call[0].shape();
  const Shape& all_scores = call[1].shape();
  const std::int64_t classes = call.integer("num_classes", 0);
  require(
      offsets.rank() == 3 && offsets[0] == 1 && offsets[2] >= 4 && call[2].shape() == Shape{offsets[1], 4} &&
          classes > 0 &&
          (all_scores == Shape{1, offsets[1], classes} || all_scores == Shape{1, offsets[1], classes + 1}),
      "the boxes {}, the scores {} and the anchors {} do not suit one picture and {} classes", offsets,
      all_scores, call[2].shape(), classes);
  const std::int64_t most = call.integer("max_detections", 0);
  const std::int64_t classes_each = call.integer("max_classes_per_detection", 0);
  require(most > 0 && classes_each > 0, "it cannot give {} detections with {} classes each", most,
          classes_each);
  const std::int64_t rows = Shape{most, classes_each}.elements();

  const Tensor boxes = decoded_boxes(call);
  // A class before those is the background.
  const Tensor scores = slice(squeeze(call[1], {0}), 1, {-classes, {}});
  const bool is_regular = call.flag("use_regular_nms");
  const Detections found = is_regular ? within_classes(call, boxes, scores, most)
                                      : across_classes(call, boxes, scores, most, classes_each);
  const auto listed = [&](const Tensor& x, const Shape& shape) {
    const std::int64_t columns = is_regular ? 1 : classes_each;
    std::vector<Padding> padding(x.rank());
    padding[1].after = columns - x.shape()[1];
    return reshape(found_rows(pad(cast(x, DType::Float32), padding), found.count, rows / columns), shape);
  };
  return {listed(gather(boxes, found.anchors), {1, rows, 4}), listed(found.classes, {1, rows}),
          listed(found.scores, {1, rows}), reshape(cast(found.count, DType::Float32), {1})};
}

constexpr auto suppression_table = std::to_array<Translation>({
    {"NON_MAX_SUPPRESSION_V4", suppression_layer},
    {"NON_MAX_SUPPRESSION_V5", suppression_layer},
});

constexpr auto detection_table =
    std::to_array<Translation>({{"TFLite_Detection_PostProcess", postprocess_detections}});

}  // namespace

std::span<const Translation> suppression_translations() { return suppression_table; }
std::span<const Translation> detection_translations() { return detection_table; }

}  // namespace tessera::models::detail::tflite
