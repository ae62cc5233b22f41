// Non-maximum suppression, in ONNX's form and in that of a detector's last step.

#include <algorithm>
#include <limits>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/detection.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/selection.hpp>
#include <tessera/ops/sorting.hpp>

#include "ops/select/survivors.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using namespace ops;

namespace {

/// The work can grow with the square of this.
constexpr std::int64_t max_boxes = 1 << 18;
constexpr float no_score = -std::numeric_limits<float>::infinity();

void check_candidates(std::string_view op, const Tensor& boxes, const Tensor& scores) {
  require_real(op, boxes);
  require_real(op, scores);
  if (boxes.shape()[-2] > max_boxes)
    fail(ErrorCode::LimitExceeded, "{}: {} boxes pass the limit of {}", op, boxes.shape()[-2], max_boxes);
}

/// With the lower corner first.
Tensor upright(const Tensor& boxes) {
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
    const auto number = [&](int corner) {
      return convert(in.read(0, with_coord(at, static_cast<int>(at.size()) - 1, at.back() % 2 + 2 * corner)),
                     glsl::Type::Float);
    };
    return select(at.back() < 2, min(number(0), number(1)), max(number(0), number(1)));
  };
  return graph::apply(
      glsl::map_kernel("upright", {.reads = 2, .keeps_float32 = true, .coordinate_inputs = 1}, map), {boxes},
      boxes.shape(), DType::Float32);
}

}  // namespace

Counted non_max_suppression(const Tensor& boxes, const Tensor& scores, const SuppressionOptions& options) {
  constexpr std::string_view op = "non_max_suppression";
  require(scores.rank() == 3 && boxes.shape() == Shape{scores.shape()[0], scores.shape()[2], 4},
          "{}: the boxes {} must be [batch, boxes, 4], and the scores {} [batch, classes, boxes]", op,
          boxes.shape(), scores.shape());
  check_candidates(op, boxes, scores);
  const Engine engine = boxes.engine();
  const std::int64_t classes = scores.shape()[1];
  const std::int64_t groups = scores.shape()[0] * classes;
  const std::int64_t count = scores.shape()[2];
  const std::int64_t most = std::clamp<std::int64_t>(options.max_per_class.value_or(count), 0, count);
  const std::int64_t capacity = options.capacity.value_or(groups * most);
  if (groups * most == 0)
    return {zeros(engine, {capacity, 3}, DType::Int32), zeros(engine, {}, DType::Int32)};

  const Tensor counts = options.threshold
                            ? greater(scores, real_scalar(op, "the threshold", engine, *options.threshold))
                            : logical_not(is_nan(scores));
  const Tensor order = argsort(where(counts, scores, no_score), {.descending = true});
  const RankedBoxes ranked{reshape(gather_nd(upright(boxes), unsqueeze(order, {3}), 1), {groups, count, 4}),
                           reshape(gather_elements(counts, order, 2), {groups, count}),
                           zeros(engine, {}, DType::Int32)};
  const Tensor kept = survivors_of(op, ranked, real_scalar(op, "iou", engine, options.iou), most);
  const auto [places, found] = nonzero(reshape(kept, scores.shape()), capacity);
  const Tensor box = where(less(arange(engine, 0, capacity), found), gather_nd(order, places), 0);
  return {concat({slice(places, 1, {0, 2}), unsqueeze(box, {1})}, 1), found};
}

Detections select_detections(const Tensor& boxes, const Tensor& scores, const DetectionOptions& options) {
  constexpr std::string_view op = "select_detections";
  require((scores.rank() == 1 || (scores.rank() == 2 && scores.shape()[1] > 0)) &&
              boxes.shape() == Shape{scores.shape()[0], 4},
          "{}: the boxes {} must be [N, 4], and the scores {} [N] or [N, classes]", op, boxes.shape(),
          scores.shape());
  check_candidates(op, boxes, scores);
  check_shape(op, {options.capacity});
  const Engine engine = boxes.engine();
  const std::int64_t count = boxes.shape()[0];
  const Tensor eligible =
      where(greater(scores, real_scalar(op, "the threshold", engine, options.threshold)), scores, no_score);
  const Tensor classes = scores.rank() == 2 ? argmax(eligible, 1) : zeros(engine, {count}, DType::Int32);
  const auto [best, order] = top_k(scores.rank() == 2 ? max(eligible, {1}) : eligible, count);
  const RankedBoxes ranked{unsqueeze(gather(upright(boxes), order), {0}),
                           unsqueeze(greater(best, no_score), {0}),
                           options.across_classes || scores.rank() == 1 ? zeros(engine, {}, DType::Int32)
                                                                        : gather(classes, order)};
  const Tensor kept = count == 0
                          ? ranked.candidates
                          : survivors_of(op, ranked, real_scalar(op, "iou", engine, options.iou), count);
  const auto [ranks, found] =
      compress(arange(engine, 0, count), squeeze(kept, {0}), {.capacity = options.capacity});
  // An index out of range gathers zeros.
  const Tensor exists = less(arange(engine, 0, options.capacity), found);
  const Tensor chosen = where(exists, gather(order, ranks), count);
  return {gather(boxes, chosen), gather(best, where(exists, ranks, count)), gather(classes, chosen),
          where(exists, chosen, 0), found};
}

OpEntries ops::suppression_entries() {
  using enum Parameter::Kind;
  return {
      several({"select_detections",
               "The best of boxes [N, 4] that do not overlap, with their scores and classes",
               {required(File, "scores"), named(Real, "threshold"), named(Real, "iou"),
                flag("across_classes"), named(Integer, "capacity")},
               [](First x, Rest a) -> OpResults {
                 const Detections found =
                     select_detections(x, a.tensor("scores"),
                                       {a.operand("threshold", 0.5), a.operand("iou", 0.5),
                                        a.has("across_classes"), a.integer("capacity", 100)});
                 return {{found.boxes, found.scores, found.classes, found.indices, found.count},
                         {"boxes", "scores", "classes", "indices", "count"}};
               }}),
      several({"non_max_suppression",
               "Batch, class and index of the boxes that no better one overlaps, and their count",
               {required(File, "scores"), named(Real, "iou"), named(Real, "threshold"),
                named(Integer, "max_per_class"), named(Integer, "capacity")},
               [](First x, Rest a) -> OpResults {
                 SuppressionOptions options{.iou = a.operand("iou", 0.5)};
                 if (a.has("threshold")) options.threshold = a.operand("threshold");
                 if (a.has("max_per_class")) options.max_per_class = a.integer("max_per_class");
                 if (a.has("capacity")) options.capacity = a.integer("capacity");
                 return non_max_suppression(x, a.tensor("scores"), options);
               }}),
  };
}

}  // namespace tessera
