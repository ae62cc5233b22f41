// A work group settles 32 boxes at a time, and stops after the last candidate or when it has enough. Each
// invocation holds one of the 32 against a share of the boxes that were kept, and a share of the 32. All then
// walk through those in order.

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
/// So many kept boxes are tested in one step of a loop.
constexpr std::int64_t tests_in_step = 8;

class Suppressor {
 public:
  enum Input : std::uint8_t { Corners, Classes, Iou, Candidates, Used };

  Suppressor(glsl::Invocation& in, const glsl::Block& block, std::int64_t most)
      : in_(in),
        count_(in.output_shape()[1]),
        words_(ceil_div(count_, word_bits)),
        most_(std::min(most, count_)),
        team_(in, block, 1, 1, count_),
        shares_(team_.size() / word_bits),
        bit_(team_.member() % word_bits),
        share_(team_.member() / word_bits),
        kept_(in.builder(), Type::Int, team_.line_count() * words_),
        listed_(in.builder(), Type::Int, most_),
        found_(in.builder(), Type::Int, team_.size()),
        rivals_(in.builder(), Type::Int, word_bits) {}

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
    Values counts{0, 0};
    Value& kept_count = counts[0];
    Value& settled = counts[1];
    in_.loop({0, words}, counts, [&](const Coord& word) {
      in_.builder().statement("if ({0}) break;", std::array{kept_count >= to_value(Coord(most_))});
      found_.store(team_.member(), rivals_in_share(group, word, to_coord(kept_count, {0, most_})));
      barrier(in_.builder());
      Value rivals = 0;
      for (std::int64_t share = 0; share < shares_; ++share)
        rivals = math::bitwise_or(rivals, found_.load(bit_ + share * word_bits));
      rivals_.store(bit_, rivals, share_ < 1);
      barrier(in_.builder());
      kept_.store(word + line * words_, walk(word, kept_count), team_.member() < 1);
      barrier(in_.builder());
      settled = to_value(word + 1);
    });
    return to_coord(settled, {0, words_});
  }

  /// The invocation's share of what `rivals_` is to hold for its box.
  [[nodiscard]] Value rivals_in_share(const Coord& group, const Coord& word, const Coord& kept_count) const {
    const Coord box = word * word_bits + bit_;
    const auto overlaps = [&](const Coord& other) { return boxes_overlap(in_, Corners, group, other, box); };
    Values is_out{!(box < count_ && in_.read(Candidates, {group, box}))};
    in_.loop({share_, kept_count, shares_ * tests_in_step}, is_out, [&](const Coord& first) {
      for (std::int64_t test = 0; test < tests_in_step; ++test) {
        // Past its end, the list's last box is tested again.
        const Value other = listed_.load(min(first + test * shares_, kept_count - 1));
        is_out[0] = is_out[0] || overlaps(to_coord(other, {0, count_ - 1}));
      }
    });
    Value rivals = select(is_out[0], bit_at(bit_), 0);
    for (std::int64_t done = 0; done < word_bits; done += shares_) {
      const Coord other = share_ + done;
      const Value is_rival = other < bit_ && overlaps(word * word_bits + other);
      rivals = math::bitwise_or(rivals, select(is_rival, bit_at(other), 0));
    }
    return rivals;
  }

  /// The survivors of a word, which it adds to the list.
  [[nodiscard]] Value walk(const Coord& word, Value& kept_count) const {
    Value kept = 0;
    for (std::int64_t bit = 0; bit < word_bits; ++bit) {
      const Value with_it = math::bitwise_or(kept, bit_at(bit));
      const Value survives = kept_count < to_value(Coord(most_)) && !has_any(rivals_.load(bit), with_it);
      listed_.store(to_coord(kept_count, {0, most_}), to_value(word * word_bits + bit),
                    survives && team_.member() < 1);
      kept = select(survives, with_it, kept);
      kept_count = kept_count + select(survives, 1, 0);
    }
    return kept;
  }

  glsl::Invocation& in_;
  std::int64_t count_;
  std::int64_t words_;
  std::int64_t most_;
  LineTeam team_;
  std::int64_t shares_;
  Coord bit_;  ///< Which box of the present word the invocation has.
  Coord share_;
  SharedValues kept_;    ///< As bits. Words that are not yet settled may be loaded, but never count.
  SharedValues listed_;  ///< The same boxes, by their numbers.
  SharedValues found_;   ///< Each invocation's share of the next.
  /// For each box of the word, the earlier ones of that word that overlap it, and itself if it is out anyway.
  SharedValues rivals_;
};

std::int64_t team_for_boxes(const DeviceProfile& device, std::int64_t count) {
  return std::clamp(
      power_of_two_above(count), least_team,
      std::max(least_team, std::min(greatest_team, power_of_two_below(device.largest_group()))));
}

/// How many boxes one is tested against, on average and at most.
std::int64_t tests_of_a_box(std::int64_t count, std::int64_t most) {
  return std::min(count / 2, most) + word_bits;
}

glsl::Traits suppressor_traits(std::int64_t count, std::int64_t most) {
  const auto pairs = static_cast<double>(tests_of_a_box(count, most));
  return {.reads = pairs,
          .runs_on_host = false,
          .coordinate_inputs = 1U << Suppressor::Corners,
          .flops = 24 * pairs};
}

}  // namespace

bool fits_one_group(const DeviceProfile& device, std::int64_t count, std::int64_t most) {
  const std::int64_t team = team_for_boxes(device, count);
  const std::int64_t words = ceil_div(count, word_bits);
  const std::int64_t loop_steps =
      words * (tests_of_a_box(count, most) * word_bits / (team * tests_in_step) + 2);
  std::int64_t bytes = 0;
  for (const std::int64_t length : {words, std::min(most, count), team, word_bits})
    bytes += SharedValues::bytes_for(Type::Int, length);
  // The work of one group cannot be cut into slices.
  const double work = suppressor_traits(count, most).flops * static_cast<double>(count);
  return device.has_work_groups() && loop_steps <= glsl::max_loop_steps &&
         bytes <= device.limits.shared_memory_bytes && work <= device.pass_budget();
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
  return graph::apply(tuned(glsl::block_kernel(op, suppressor_traits(shape[1], most), function), tuning),
                      {ranked.boxes, ranked.classes, iou, ranked.candidates, used}, shape, DType::Boolean);
}

}  // namespace tessera::ops
