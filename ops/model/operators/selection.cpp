// Operators whose results have a length that depends on data.

#include <array>
#include <limits>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/selection.hpp>

#include "ops/model/counts.hpp"

namespace tessera::models::detail {
namespace {

Binding counted_indices(const Tensor& indices, const Count& count) {
  return {.tensor = cast(indices, DType::Int64), .count = count};
}

Bindings nonzero_indices(const Call& call) {
  const Tensor x = filled_past_count(call.binding(0), 0);
  const auto [indices, count] = nonzero(x.rank() == 0 ? reshape(x, {1}) : x);
  return {counted_indices(transpose(indices), count_along(1, count))};
}

/// The input, flattened unless the node names an axis.
std::pair<Tensor, int> along_axis(const Call& call) {
  if (call.has("axis")) return {call[0], call.axis(0)};
  return {reshape(call[0], {call[0].shape().elements()}), 0};
}

Bindings compress_axis(const Call& call) {
  const auto [x, axis] = along_axis(call);
  const std::optional<Count>& own = call.binding(0).count;
  // The mask then ends no later than the count.
  if (own && (own->axis != axis || x.rank() != call[0].rank())) without_count(call.binding(0));
  require(call[1].rank() == 1, "the condition {} must have rank 1", call[1].shape());
  const Tensor mask = slice(filled_past_count(call.binding(1), 0), 0, {0, x.shape()[axis]});
  const auto [values, count] = compress(x, mask, {.axis = axis});
  return {{.tensor = values, .narrow_type = call.binding(0).narrow_type, .count = count_along(axis, count)}};
}

Bindings unique_slices(const Call& call) {
  const ElementType type = without_count(call.binding(0)).narrow_type;
  const auto [x, axis] = along_axis(call);
  // With the top bit flipped, signed order is unsigned order.
  const auto flipped = [&](const Tensor& t) {
    return type == ElementType::UInt64 ? bitwise_xor(t, INT64_MIN) : t;
  };
  const Distinct found = unique(flipped(x), {.axis = axis, .sorted = call.flag("sorted", true)});
  const Count count = count_along(0, found.count);
  return {{.tensor = flipped(found.values), .narrow_type = type, .count = Count{axis, count.length}},
          counted_indices(found.first, count),
          {cast(found.inverse, DType::Int64)},
          counted_indices(found.occurrences, count)};
}

Bindings suppress_boxes(const Call& call) {
  const std::optional<Count>& of_boxes = call.binding(0).count;
  const std::optional<Count>& of_scores = call.binding(1).count;
  if (of_boxes || of_scores) {
    if (!of_boxes || !of_scores || of_boxes->axis != 1 || of_scores->axis != 2 ||
        of_boxes->length != of_scores->length)
      without_count(call.binding(of_boxes ? 0 : 1));
  }
  Tensor boxes = call[0];
  if (call.flag("center_point_box")) {
    const std::vector<Tensor> parts = split_evenly(boxes, 2, -1);
    boxes = concat({parts[0] - parts[1] * 0.5F, parts[0] + parts[1] * 0.5F}, -1);
  }
  SuppressionOptions options{.iou = call.has(3) ? Operand(call[3]) : 0,
                             .max_per_class = call.has(2) ? call.integer(2) : 0};
  if (call.has(4)) options.threshold = call[4];
  const auto [chosen, count] = non_max_suppression(
      boxes, filled_past_count(call.binding(1), std::numeric_limits<float>::quiet_NaN()), options);
  return {counted_indices(chosen, count_along(0, count))};
}

constexpr auto selection_table = std::to_array<Operator>({
    {.type = "Compress", .bind = compress_axis},
    {.type = "NonMaxSuppression", .uses = "dds", .bind = suppress_boxes},
    {.type = "NonZero", .bind = nonzero_indices},
    {.type = "Unique", .bind = unique_slices},
});

}  // namespace

std::span<const Operator> selection_operators() { return selection_table; }

}  // namespace tessera::models::detail
