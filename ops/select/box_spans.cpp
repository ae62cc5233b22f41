#include "ops/select/box_spans.hpp"

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/select/overlap_bits.hpp"
#include "ops/support/element_loop.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;
using glsl::Value;

/// Which of the `later` candidates no box of `kept` overlaps. Those start at `first`, and the later ones
/// follow.
Tensor thinned(std::string_view op, const RankedBoxes& ranked, const Tensor& iou, const Tensor& used,
               std::int64_t first, const Tensor& kept, const Tensor& later) {
  enum Input : std::uint8_t { Corners, Classes, Iou, Later, Kept, Used };
  const auto function = [first](glsl::Invocation& in, const glsl::Block& block) {
    const std::int64_t span = in.input_shape(Kept)[1];
    const auto is_alive = [&](const Index& at) { return in.read(Later, at); };
    const auto lives_on = [&](const Index& at, const Coord& box, const Value& lives) {
      const Value overlaps = boxes_overlap(in, Corners, at[0], box + first, at[1] + (first + span));
      return lives && !(in.read(Kept, {at[0], box}) && overlaps);
    };
    // Padding may seem alive, and one invocation that loops in vain takes as long as all.
    Value has_work = false;
    for (const Index& at : block.elements)
      has_work = has_work || (is_alive(at) && in.read(Used, {at[0]}) > to_value(at[1] + (first + span)));
    return fold_each(in, block, {0, choose(has_work, span, 0)}, is_alive, lives_on);
  };
  const auto reads = static_cast<double>(kept.shape()[1]);
  return graph::apply(
      glsl::block_kernel(op, {.reads = reads, .coordinate_inputs = 1U << Corners, .flops = 24 * reads},
                         function),
      {ranked.boxes, ranked.classes, iou, later, kept, used}, later.shape(), DType::Boolean);
}

}  // namespace

Tensor survivors_in_spans(std::string_view op, const RankedBoxes& ranked, const Tensor& iou,
                          const Tensor& used, std::int64_t most, std::int64_t span,
                          const SettleSpan& settle) {
  const std::int64_t count = ranked.candidates.shape()[1];
  Tensor alive = ranked.candidates;
  Tensors kept;
  for (std::int64_t first = 0; first < count; first += span) {
    if (first > 0)
      alive = thinned(op, ranked, iou, used, first - span, kept.back(), slice(alive, 1, {span, count}));
    const Slice own{first, first + span};
    const Tensor classes = ranked.classes.rank() > 0 ? slice(ranked.classes, 0, own) : ranked.classes;
    kept.push_back(settle({slice(ranked.boxes, 1, own), slice(alive, 1, {0, span}), classes}, first));
  }
  const Tensor all = concat(kept, 1);
  return most < count ? logical_and(all, less_equal(cumsum(all, 1), most)) : all;
}

}  // namespace tessera::ops
