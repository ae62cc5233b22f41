// Each turn settles one chunk of boxes, in three passes. The first finds all overlaps within the chunk, as
// bits. The second walks through those in order, which is the only serial work. In the third, the chunk's
// survivors suppress all later boxes. A turn past the last candidate runs no loop.

#include "ops/select/survivors.hpp"

#include <tessera/ops/control.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/select/box_spans.hpp"
#include "ops/select/group_survivors.hpp"
#include "ops/select/overlap_bits.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using glsl::Values;

namespace {

/// The walk keeps a chunk's bits in registers.
constexpr std::int64_t most_words = 16;
/// Each span adds its own passes to the plan, so more would take long to plan.
constexpr std::int64_t most_spans = 128;

/// The kernels of one turn.
struct Chunk {
  /// All have the first three inputs. The walk then has the overlaps and the room; the others have the rest.
  enum Input : std::uint8_t { Turn, Used, Alive, Boxes, Classes, Iou, Survivors, Room };
  static constexpr int overlaps_input = 3;
  static constexpr int earlier_room_input = 4;

  std::int64_t words;
  std::int64_t count;  ///< Of the boxes in a group.

  [[nodiscard]] std::int64_t size() const { return words * word_bits; }
  [[nodiscard]] Coord first(Invocation& in) const {
    return to_coord(in.read(Turn, {}), {0, count / size()}) * size();
  }
  /// How many of its boxes come no later than the group's last candidate.
  [[nodiscard]] Coord used(Invocation& in, const Coord& group) const {
    return clamp(clamp(to_coord(in.read(Used, {group}), glsl::any_int), 0, count) - first(in), 0, size());
  }

  /// [groups, 1 + size, words]. Row 0 has the boxes that are alive, and row 1 + i the later ones that box i
  /// overlaps.
  [[nodiscard]] Values find_overlaps(Invocation& in, const Block& block) const {
    Value has_work = false;
    for (const Index& at : block.elements) {
      const Coord end = used(in, at[0]);
      has_work = has_work || (at[1] < end + 1 && at[2] * word_bits < end && at[1] < (at[2] + 1) * word_bits);
    }
    return fold_each(
        in, block, {0, choose(has_work, word_bits, 0)}, [](const Index&) { return 0; },
        [&](const Index& at, const Coord& bit, const Value& word) {
          const Coord own = first(in) + max(at[1], 1) - 1;
          const Coord other = first(in) + at[2] * word_bits + bit;
          const Value holds = select(at[1] < 1, in.read(Alive, {at[0], other}),
                                     own < other && boxes_overlap(in, Boxes, at[0], own, other));
          return select(other < count && holds, math::bitwise_or(word, bit_at(bit)), word);
        });
  }

  /// The chunk's survivors, and then how many more the group may keep. Both are [groups, words].
  [[nodiscard]] Values walk(Invocation& in, const Block& block) const {
    Values survivors;
    Values rooms;
    for (const Coord& group : block.along[0]) {
      Values state;
      for (std::int64_t word = 0; word < words; ++word)
        state.push_back(in.read(overlaps_input, {group, 0, word}));
      state.push_back(in.read(earlier_room_input, {group, 0}));
      in.loop({0, used(in, group)}, state, [&](const Coord& box) {
        const auto own = [&](std::int64_t word) {
          return select(equal(box / word_bits, Coord(word)), bit_at(box), 0);
        };
        Value is_alive = false;
        for (std::int64_t word = 0; word < words; ++word)
          is_alive = is_alive || has_any(state[word], own(word));
        const Value is_kept = is_alive && state.back() > 0;
        for (std::int64_t word = 0; word < words; ++word) {
          const Value dropped = select(is_kept, in.read(overlaps_input, {group, box + 1, word}), own(word));
          state[word] = math::bitwise_and(state[word], math::bitwise_xor(dropped, -1));
        }
        state.back() = state.back() - select(is_kept, 1, 0);
      });
      for (const Coord& wanted : block.along[1]) {
        Value& chosen = survivors.emplace_back(state.front());
        for (std::int64_t word = 1; word < words; ++word)
          chosen = select(equal(wanted, Coord(word)), state[word], chosen);
        rooms.push_back(state.back());
      }
    }
    survivors.insert(survivors.end(), rooms.begin(), rooms.end());
    return survivors;
  }

  /// [groups, count]: which boxes are alive after the turn.
  [[nodiscard]] Values suppress(Invocation& in, const Block& block) const {
    const auto survives = [&](const Coord& group, const Coord& box) {
      return has_any(in.read(Survivors, {group, box / word_bits}), bit_at(box));
    };
    const auto is_open = [&](const Index& at) {
      return at[1] >= first(in) + size() && in.read(Used, {at[0]}) > to_value(at[1]) && in.read(Alive, at) &&
             in.read(Room, {at[0], 0}) > 0;
    };
    Value has_work = false;
    for (const Index& at : block.elements) has_work = has_work || is_open(at);
    Values alive = fold_each(
        in, block, {0, choose(has_work, size(), 0)}, is_open,
        [&](const Index& at, const Coord& box, const Value& lives) {
          return lives && !(survives(at[0], box) && boxes_overlap(in, Boxes, at[0], first(in) + box, at[1]));
        });
    for (std::size_t i = 0; i < alive.size(); ++i) {
      const Index& at = block.elements[i];
      const Coord place = at[1] - first(in);
      alive[i] = select(place < 0, in.read(Alive, at),
                        select(place < size(), survives(at[0], clamp(place, 0, size() - 1)), alive[i]));
    }
    return alive;
  }
};

Tensor survivors_in_turns(std::string_view op, const RankedBoxes& ranked, const Tensor& iou,
                          const Tensor& used, std::int64_t most) {
  const Engine engine = iou.engine();
  const Shape shape = ranked.candidates.shape();
  const Chunk chunk{std::min(most_words, ceil_div(shape[1], word_bits)), shape[1]};
  const auto kernel = [&](std::int64_t steps, unsigned coordinate_inputs, const auto& function) {
    const auto reads = static_cast<double>(steps);
    return glsl::block_kernel(
        op, {.reads = reads, .coordinate_inputs = coordinate_inputs, .flops = 24 * reads}, function);
  };
  const auto turn = [&](const Tensor& number, const Tensors& state) -> LoopValues {
    Tensors inputs{number, used, state[0], ranked.boxes, ranked.classes, iou};
    const Tensor overlaps = graph::apply(
        tuned(kernel(word_bits, 1U << Chunk::Boxes,
                     [chunk](Invocation& in, const Block& block) { return chunk.find_overlaps(in, block); }),
              {.output = {glsl::Packing::quad(2)}}),
        inputs, {shape[0], 1 + chunk.size(), chunk.words}, DType::Int32);
    const Tensors walked = graph::apply(
        kernel(chunk.size(), 0,
               [chunk](Invocation& in, const Block& block) { return chunk.walk(in, block); }),
        {number, used, state[0], overlaps, state[1]}, {shape[0], chunk.words}, {DType::Int32, DType::Int32});
    inputs.insert(inputs.end(), walked.begin(), walked.end());
    return {{graph::apply(
                 kernel(chunk.size(), 1U << Chunk::Boxes,
                        [chunk](Invocation& in, const Block& block) { return chunk.suppress(in, block); }),
                 inputs, shape, DType::Boolean),
             walked[1]}};
  };
  return iterate(engine, ceil_div(shape[1], chunk.size()),
                 {ranked.candidates, full(engine, {shape[0], chunk.words}, most)}, turn)
      .carried[0];
}

/// Its inputs are the members of `RankedBoxes`, the limit of overlap, and where each group's candidates end.
struct Survivors {
  std::string_view name;
  std::int64_t most;

  static TensorType infer(const Tensors& inputs) { return {inputs[1].shape(), DType::Boolean}; }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const RankedBoxes ranked{op[0], op[1], op[2]};
    const auto fits = [&](std::int64_t boxes) { return fits_one_group(op.device, boxes, most); };
    const auto settle = [&](const RankedBoxes& boxes, std::int64_t first) {
      const Tensor used = first > 0 ? op[4] - first : op[4];
      return fits(boxes.candidates.shape()[1])
                 ? survivors_in_groups(name, op.device, boxes, op[3], used, most)
                 : survivors_in_turns(name, boxes, op[3], used, most);
    };
    // Each turn goes over all of its boxes, so even without work groups many are better cut into spans.
    std::int64_t span = longest_span;
    while (op.device.has_work_groups() && span > most_words * word_bits && !fits(span)) span /= 2;
    const std::int64_t count = op.shape()[1];
    const bool are_few = fits(count) || (!op.device.has_work_groups() && count <= 2 * span);
    if (are_few || count > most_spans * span) return settle(ranked, 0);
    return survivors_in_spans(name, ranked, op[3], op[4], most, span, settle);
  }
};

}  // namespace

Tensor survivors_of(std::string_view op, const RankedBoxes& ranked, const Tensor& iou, std::int64_t most) {
  const Tensor used =
      max(where(ranked.candidates, arange(iou.engine(), 1, ranked.candidates.shape()[1] + 1), 0), {1});
  return graph::make(Survivors{op, most}, {ranked.boxes, ranked.candidates, ranked.classes, iou, used});
}

}  // namespace tessera::ops
