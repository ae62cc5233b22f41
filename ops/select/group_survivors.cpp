// A work group settles 32 boxes at a time, and stops after the last candidate. Each invocation holds one of
// the 32 against a share of the boxes before it. All then walk through the 32 in order.

#include "ops/select/group_survivors.hpp"

#include "glsl/work_group.hpp"
#include "ops/select/overlap_bits.hpp"
#include "ops/support/line_team.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::SharedValues;
using glsl::Type;
using glsl::Value;
using glsl::Values;

/// A team has a work group to itself, so that all of a group take the loops around the barriers alike.
constexpr std::int64_t least_team = LineTeam::least_group;
constexpr std::int64_t greatest_team = 512;

class Suppressor {
 public:
  enum Input : std::uint8_t { Corners, Classes, Iou, Candidates, Used };

  Suppressor(glsl::Invocation& in, const glsl::Block& block, std::int64_t most)
      : in_(in),
        count_(in.output_shape()[1]),
        words_(ceil_div(count_, word_bits)),
        most_(most),
        team_(in, block, 1, 1, count_),
        bit_(team_.member() % word_bits),
        share_(team_.member() / word_bits),
        kept_(in.builder(), Type::Int, team_.line_count() * words_),
        rivals_(in.builder(), Type::Int, word_bits),
        beaten_in_(in.builder(), Type::Int, word_bits) {}

  void write() {
    std::vector<Coord> settled;
    settled.reserve(team_.line_count());
    for (std::int64_t line = 0; line < team_.line_count(); ++line) settled.push_back(settle(line));
    Values none;
    in_.loop({0, ceil_div(count_, team_.lanes()), team_.size()}, none, [&](const Coord& done) {
      const Coord first = (done + team_.member()) * team_.lanes();
      team_.store(first, true, 1, [&](int, std::int64_t line, std::int64_t lane) {
        const Coord word = first / word_bits;
        return word < settled[line] && has_any(kept_.load(word + line * words_), bit_at(first + lane));
      });
    });
  }

 private:
  /// Fills a line of `kept_`, and tells how many of its words.
  Coord settle(std::int64_t line) {
    const Coord group = team_.at(line, 0)[0];
    const Coord used = clamp(to_coord(in_.read(Used, {group}), glsl::any_int), 0, count_);
    const Coord words = (choose(group < in_.output_shape()[0], used, 0) + (word_bits - 1)) / word_bits;
    beaten_in_.store(bit_, -1, share_ < 1);
    barrier(in_.builder());
    Values room{most_};
    in_.loop({0, words}, room, [&](const Coord& word) {
      const Coord box = word * word_bits + bit_;
      beaten_in_.store(bit_, to_value(word),
                       share_ < 1 && !(box < count_ && in_.read(Candidates, {group, box})));
      Values none;
      in_.loop({share_, choose(room[0] > 0, word + 1, 0), team_.size() / word_bits}, none,
               [&](const Coord& earlier) {
                 const Value hits = overlaps(group, earlier, box);
                 rivals_.store(bit_, hits, equal(earlier, word));
                 beaten_in_.store(bit_, to_value(word),
                                  earlier < word && has_any(hits, kept_.load(earlier + line * words_)));
               });
      barrier(in_.builder());
      kept_.store(word + line * words_, walk(word, room[0]), team_.member() < 1);
      barrier(in_.builder());
    });
    return words;
  }

  /// The boxes of a word that overlap this one.
  [[nodiscard]] Value overlaps(const Coord& group, const Coord& word, const Coord& box) const {
    Value hits = 0;
    for (std::int64_t bit = 0; bit < word_bits; ++bit)
      hits = math::bitwise_or(
          hits, select(boxes_overlap(in_, Corners, group, word * word_bits + bit, box), bit_at(bit), 0));
    return hits;
  }

  /// The survivors of a word, which take from the room that is left.
  [[nodiscard]] Value walk(const Coord& word, Value& room) const {
    Value kept = 0;
    for (std::int64_t bit = 0; bit < word_bits; ++bit) {
      const Value survives =
          room > 0 && !equal(beaten_in_.load(bit), to_value(word)) && !has_any(rivals_.load(bit), kept);
      kept = math::bitwise_or(kept, select(survives, bit_at(bit), 0));
      room = room - select(survives, 1, 0);
    }
    return kept;
  }

  glsl::Invocation& in_;
  std::int64_t count_;
  std::int64_t words_;
  std::int64_t most_;
  LineTeam team_;
  Coord bit_;            ///< Which box of the present word the invocation has.
  Coord share_;          ///< The first of the words that it holds that box against.
  SharedValues kept_;    ///< Words that are not yet settled may be loaded, but never count.
  SharedValues rivals_;  ///< For each box of the word, those of the same word that overlap it.
  /// For each box of the word, the word's number if the box is out before the walk, so it needs no clearing.
  /// Several invocations may store that same number.
  SharedValues beaten_in_;
};

std::int64_t team_for_boxes(const DeviceProfile& device, std::int64_t count) {
  return std::clamp(
      power_of_two_above(count), least_team,
      std::max(least_team, std::min(greatest_team, power_of_two_below(device.largest_group()))));
}

glsl::Traits suppressor_traits(std::int64_t count) {
  const double pairs = static_cast<double>(count) / 2;
  return {.reads = pairs,
          .runs_on_host = false,
          .coordinate_inputs = 1U << Suppressor::Corners,
          .flops = 24 * pairs};
}

}  // namespace

bool fits_one_group(const DeviceProfile& device, std::int64_t count) {
  const std::int64_t loop_steps =
      ceil_div(count, word_bits) * (count / team_for_boxes(device, count) / 2 + 3);
  // The work of one group cannot be cut into slices.
  const double work = suppressor_traits(count).flops * static_cast<double>(count);
  return device.has_work_groups() && loop_steps <= glsl::max_loop_steps && work <= device.pass_budget();
}

Tensor survivors_in_groups(std::string_view op, const DeviceProfile& device, const RankedBoxes& ranked,
                           const Tensor& iou, const Tensor& used, std::int64_t most) {
  const Shape& shape = ranked.candidates.shape();
  const auto function = [most](glsl::Invocation& in, const glsl::Block& block) {
    Suppressor(in, block, most).write();
    return Values();
  };
  const glsl::Tuning tuning{.schedules = {LineTeam::schedule_for(team_for_boxes(device, shape[1]))},
                            .inputs = {{glsl::Packing::quad(2)}},
                            .output = {.packing = glsl::Packing::quad(1), .insists = true},
                            .is_exclusive = true};
  return graph::apply(tuned(glsl::block_kernel(op, suppressor_traits(shape[1]), function), tuning),
                      {ranked.boxes, ranked.classes, iou, ranked.candidates, used}, shape, DType::Boolean);
}

}  // namespace tessera::ops
