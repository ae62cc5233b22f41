// Non-maximum suppression. The boxes of each class are sorted by score, and one bit for each says whether it
// is still alive. A turn takes the next word that has any alive, settles those among themselves, and lets the
// survivors suppress all later boxes. So a turn keeps one box at least, and uses up one word.

#include <algorithm>
#include <limits>

#include <tessera/ops/control.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/selection.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/scalar_math.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Value;
using glsl::Values;
using namespace ops;

namespace {

constexpr std::int64_t word_bits = 32;
/// So that the search for a word stays within `max_loop_steps`.
constexpr std::int64_t max_boxes = 1 << 18;

// The inputs of both kernels. A group is one class of one picture.
constexpr int boxes_input = 0;  // [groups, boxes, 4], with the lower corner first.
constexpr int iou_input = 1;
constexpr int alive_input = 2;    // [groups, words]
constexpr int settled_input = 3;  // [groups]: the last word that was settled.
constexpr int last_input = 4;     // [groups]: how many words were ever alive, or the survivors of that word.

/// 1 if two boxes of a group overlap too much, and else 0.
Value overlap(glsl::Invocation& in, const Coord& group, const Coord& first, const Coord& second) {
  const auto edge = [&](const Coord& box, int which) {
    return in.read(boxes_input, {group, min(box, Coord(in.input_shape(boxes_input)[1] - 1)), which});
  };
  const auto area = [&](const Coord& box) {
    return (edge(box, 2) - edge(box, 0)) * (edge(box, 3) - edge(box, 1));
  };
  const auto common = [&](int axis) {
    return max(
        min(edge(first, axis + 2), edge(second, axis + 2)) - max(edge(first, axis), edge(second, axis)),
        0.0F);
  };
  const Value shared = common(0) * common(1);
  return convert(shared > 0.0F && shared / (area(first) + area(second) - shared) > in.read(iou_input, {}),
                 glsl::Type::Int);
}

/// The bits of word `at` that the boxes in word `by` leave alive. Those are `survivors` or, within one word,
/// whichever are still alive.
Value suppressed(glsl::Invocation& in, const Coord& group, const Coord& by,
                 const std::optional<Value>& survivors, const Coord& at, const Value& bits) {
  Values alive{bits};
  const Value has_work = !equal(bits, 0) && !equal(survivors.value_or(bits), 0);
  in.loop({0, choose(has_work, word_bits, 0)}, alive, [&](const Coord& i) {
    const Value is_kept =
        equal(math::bitwise_and(math::right_shift(survivors.value_or(alive[0]), to_value(i)), 1), 1);
    in.loop({survivors ? Coord(0) : i + 1, choose(is_kept, word_bits, 0)}, alive, [&](const Coord& j) {
      const Value bit =
          math::left_shift(overlap(in, group, by * word_bits + i, at * word_bits + j), to_value(j));
      alive[0] = narrow(math::bitwise_and(alive[0], math::bitwise_xor(bit, -1)), DType::Int32);
    });
  });
  return alive[0];
}

/// For each group, the next word with boxes alive, or else the number of words; and its survivors.
Values settle_next_word(glsl::Invocation& in, const glsl::Block& block) {
  const std::int64_t words = in.input_shape(alive_input)[1];
  Values results(2 * block.elements.size());
  for (std::size_t i = 0; i < block.elements.size(); ++i) {
    const Coord group = min(block.elements[i][0], Coord(in.output_shape()[0] - 1));
    const Value none = to_value(Coord(words));
    Values found{none};
    const auto word_in = [&](int input) {
      return clamp(to_coord(in.read(input, {group}), glsl::any_int), -1, words);
    };
    in.loop({word_in(settled_input) + 1, word_in(last_input)}, found, [&](const Coord& word) {
      found[0] = min(found[0], select(equal(in.read(alive_input, {group, word}), 0), none, to_value(word)));
    });
    const Coord word = min(to_coord(found[0], {0, words}), Coord(words - 1));
    results[i] = found[0];
    results[block.elements.size() + i] = suppressed(
        in, group, word, std::nullopt, word, select(found[0] < none, in.read(alive_input, {group, word}), 0));
  }
  return results;
}

Values suppress_later_words(glsl::Invocation& in, const glsl::Block& block) {
  const std::int64_t words = in.output_shape()[1];
  Values results;
  for (const glsl::Index& at : block.elements) {
    const Coord settled = to_coord(in.read(settled_input, {at[0]}), {0, words});
    const Value survivors = in.read(last_input, {at[0]});
    const Value later = suppressed(in, at[0], settled, select(settled < at[1], survivors, 0), at[1],
                                   in.read(alive_input, at));
    results.push_back(select(equal(settled, at[1]), survivors, later));
  }
  return results;
}

/// `candidates` is bool [groups, boxes]. After `most` turns, the first `most` that are left are right.
Tensor survivors_of(const Tensor& boxes, const Tensor& iou, const Tensor& candidates, std::int64_t most) {
  const Engine engine = boxes.engine();
  const std::int64_t groups = candidates.shape()[0];
  const std::int64_t count = candidates.shape()[1];
  const std::int64_t words = ceil_div(count, word_bits);
  const Tensor places = arange(engine, 0, word_bits);
  const Tensor bits =
      reshape(pad(candidates, {0, {0, words * word_bits - count}}), {groups, words, word_bits});
  const Tensor initial = sum(left_shift(cast(bits, DType::Int32), places), {2});
  const Tensor words_in_use = max(where(equal(initial, 0), 0, arange(engine, 1, words + 1)), {1});

  const glsl::Traits traits{.reads = word_bits * word_bits};
  const auto turn = [&](const Tensor& /*turn*/, const Tensors& state) -> LoopValues {
    const auto settle = [](glsl::Invocation& in, const glsl::Block& block) {
      return settle_next_word(in, block);
    };
    const auto suppress = [](glsl::Invocation& in, const glsl::Block& block) {
      return suppress_later_words(in, block);
    };
    const Tensors next =
        graph::apply(glsl::block_kernel("non_max_suppression", traits, settle),
                     {boxes, iou, state[0], state[1], words_in_use}, {groups}, {DType::Int32, DType::Int32});
    return {{graph::apply(glsl::block_kernel("non_max_suppression", traits, suppress),
                          {boxes, iou, state[0], next[0], next[1]}, {groups, words}, DType::Int32),
             next[0]}};
  };
  const Tensor alive =
      iterate(engine, std::min(most, words), {initial, full(engine, {groups}, -1)}, turn).carried[0];
  const Tensor flags = bitwise_and(right_shift(unsqueeze(alive, {2}), places), 1);
  return slice(reshape(flags, {groups, -1}), 1, {0, count});
}

}  // namespace

Counted non_max_suppression(const Tensor& boxes, const Tensor& scores, const SuppressionOptions& options) {
  constexpr std::string_view op = "non_max_suppression";
  require(scores.rank() == 3 && boxes.shape() == Shape{scores.shape()[0], scores.shape()[2], 4},
          "{}: the boxes {} must be [batch, boxes, 4], and the scores {} [batch, classes, boxes]", op,
          boxes.shape(), scores.shape());
  require_real(op, boxes);
  require_real(op, scores);
  const Engine engine = boxes.engine();
  const std::int64_t classes = scores.shape()[1];
  const std::int64_t groups = scores.shape()[0] * classes;
  const std::int64_t count = scores.shape()[2];
  if (count > max_boxes)
    fail(ErrorCode::LimitExceeded, "{}: {} boxes pass the limit of {}", op, count, max_boxes);
  const std::int64_t most = std::clamp<std::int64_t>(options.max_per_class.value_or(count), 0, count);
  const std::int64_t capacity = options.capacity.value_or(groups * most);
  if (groups * most == 0)
    return {zeros(engine, {capacity, 3}, DType::Int32), zeros(engine, {}, DType::Int32)};

  const auto number = [&](const Operand& operand) {
    return reshape(cast(to_tensor(op, engine, operand, DType::Float32), DType::Float32), {});
  };
  const Tensor counts =
      options.threshold ? greater(scores, number(*options.threshold)) : logical_not(is_nan(scores));
  const Tensor order = top_k(where(counts, scores, -std::numeric_limits<float>::infinity()), count).indices;
  const Tensors corners = split_evenly(cast(boxes, DType::Float32), 2, 2);
  const Tensor upright = concat({minimum(corners[0], corners[1]), maximum(corners[0], corners[1])}, 2);
  const Tensor kept =
      survivors_of(reshape(gather_nd(upright, unsqueeze(order, {3}), 1), {groups, count, 4}),
                   number(options.iou), reshape(gather_elements(counts, order, 2), {groups, count}), most);

  const Tensor chosen = most == count ? kept : where(less_equal(cumsum(kept, 1), most), kept, 0);
  const auto [places, found] = nonzero(reshape(chosen, scores.shape()), capacity);
  const Tensor box = where(less(arange(engine, 0, capacity), found), gather_nd(order, places), 0);
  return {concat({slice(places, 1, {0, 2}), unsqueeze(box, {1})}, 1), found};
}

OpEntries ops::suppression_entries() {
  using enum Parameter::Kind;
  return {
      {"non_max_suppression",
       "Batch, class and index of the boxes that no better one overlaps, and their count",
       {required(File, "scores"), named(Real, "iou"), named(Real, "threshold"),
        named(Integer, "max_per_class"), named(Integer, "capacity")},
       [](First x, Rest a) -> OpResults {
         SuppressionOptions options{.iou = a.operand("iou", 0.5)};
         if (a.has("threshold")) options.threshold = a.operand("threshold");
         if (a.has("max_per_class")) options.max_per_class = a.integer("max_per_class");
         if (a.has("capacity")) options.capacity = a.integer("capacity");
         return non_max_suppression(x, a.tensor("scores"), options);
       }},
  };
}

}  // namespace tessera
