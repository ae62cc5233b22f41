// A work group gives one piece of a merge. It finds the stretches of the two runs that the piece comes from,
// fetches them once, as whole texels, and merges them in shared memory.

#include "ops/reduce/group_merge.hpp"

#include "glsl/work_group.hpp"
#include "ops/reduce/run_pair.hpp"
#include "ops/support/line_team.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::SharedValues;
using glsl::Type;
using glsl::Values;

constexpr std::int64_t team_size = 128;
constexpr std::int64_t piece_length = team_size * own_count;
/// Half of the team searches for each end of the piece.
constexpr std::int64_t probes = team_size / 2;
constexpr std::int64_t texel_keys = 4;

class PieceMerger {
 public:
  PieceMerger(const RunMerge& merge, Type type, glsl::Invocation& in, const glsl::Block& block)
      : merge_(merge),
        in_(in),
        team_(in, block, merge.sort.axis, ceil_div(in.output_shape()[merge.sort.axis], piece_length),
              piece_length),
        start_(team_.piece() * piece_length / merge.merged * (2 * merge.run)),
        end_(min(in.input_shape(0)[merge.sort.axis] - start_, Coord(2 * merge.run))),
        place_(team_.piece() * piece_length % merge.merged),
        ends_(in.builder(), Type::Int, 2) {
    for (int part = 0; part < merge.sort.parts(); ++part)
      shared_.emplace_back(in.builder(), part == 0 ? type : Type::Int, piece_length);
  }

  void write() const {
    std::vector<std::array<Values, 2>> lines(team_.line_count());
    const Coord first = team_.member() * own_count;
    for (std::int64_t line = 0; line < team_.line_count(); ++line) {
      const RunPair pair{[&](const Coord& offset) { return shared_[0].load(offset); }, fetch(line),
                         clamp(end_ - place_, 0, piece_length), first};
      const Coord passed = count_each(
          in_, 1, piece_length, [&](std::size_t, const Coord& offset) { return pair.has_passed(offset); })[0];
      for (const auto& [key, offset] : pair.take(passed, own_count)) {
        lines[line][0].push_back(key);
        if (merge_.sort.has_indices) lines[line][1].push_back(shared_[1].load(offset));
      }
    }
    for (std::int64_t done = 0; done < own_count; done += team_.lanes()) {
      team_.store(
          team_.piece() * piece_length + first + done, true, merge_.sort.parts(),
          [&](int part, std::int64_t line, std::int64_t lane) { return lines[line].at(part)[done + lane]; });
    }
  }

 private:
  [[nodiscard]] glsl::Value read(int part, std::int64_t line, const Coord& offset) const {
    return in_.read(part, team_.at(line, start_ + offset));
  }

  /// How many elements of the first run come before the piece, and how many before its end. Each round cuts
  /// what is left into as many steps as there are probes.
  [[nodiscard]] std::pair<Coord, Coord> search(std::int64_t line) const {
    const Coord half = team_.member() / probes;
    const RunPair pair{[&](const Coord& offset) { return read(0, line, offset); }, merge_.run, end_,
                       place_ + half * piece_length};
    const auto found = [&](const Coord& which) { return to_coord(ends_.load(which), {0, merge_.run}); };
    std::int64_t step = 1;
    while (step * probes <= merge_.run) step *= probes;
    for (Coord least = 0; step >= 1; step /= probes) {
      const Coord offset = least + team_.member() % probes * step;
      const glsl::Value holds =
          (offset < 1 || pair.has_passed(offset - 1)) && !pair.has_passed(offset + (step - 1));
      barrier(in_.builder());
      ends_.store(half, to_value(offset), holds);
      barrier(in_.builder());
      least = found(half);
    }
    return {found(0), found(1)};
  }

  /// Puts the two stretches into shared memory, one after the other, and tells the length of the first.
  [[nodiscard]] Coord fetch(std::int64_t line) const {
    const auto [begin, end] = search(line);
    const Coord length = end - begin;
    const Coord second_begin = merge_.run + place_ - begin;
    const Coord first_texels = (end + (texel_keys - 1)) / texel_keys - begin / texel_keys;
    // Neither stretch need start or end with a texel, so there may be three more.
    for (std::int64_t done = 0; done < piece_length / texel_keys + 3; done += team_size) {
      const Coord number = team_.member() + done;
      const glsl::Value is_first = number < first_texels;
      const Coord texel =
          number + choose(is_first, begin / texel_keys, second_begin / texel_keys - first_texels);
      for (std::int64_t lane = 0; lane < texel_keys; ++lane) {
        const Coord offset = texel * texel_keys + lane;
        const Coord place = offset - choose(is_first, begin, second_begin - length);
        const glsl::Value is_wanted =
            place >= choose(is_first, 0, length) && place < choose(is_first, length, piece_length);
        for (int part = 0; part < merge_.sort.parts(); ++part)
          shared_[part].store(clamp(place, 0, piece_length - 1), read(part, line, offset), is_wanted);
      }
    }
    barrier(in_.builder());
    return length;
  }

  const RunMerge& merge_;
  glsl::Invocation& in_;
  LineTeam team_;
  Coord start_;  ///< Of the pair, in the input. Offsets count from there.
  Coord end_;
  Coord place_;  ///< Of the piece, in the pair's result.
  SharedValues ends_;
  std::vector<SharedValues> shared_;
};

}  // namespace

Tensors merge_in_groups(const DeviceProfile& device, const Tensors& parts, const RunMerge& merge) {
  const Shape shape = merge.result_shape(parts[0]);
  const bool has_whole_pieces = merge.merged % piece_length == 0 || shape[merge.sort.axis] <= merge.merged;
  if (!device.has_work_groups() || merge.merged < piece_length || !has_whole_pieces) return {};
  const auto function = [merge, type = glsl::type_of(parts[0].dtype())](glsl::Invocation& in,
                                                                        const glsl::Block& block) {
    PieceMerger(merge, type, in, block).write();
    return Values();
  };
  const glsl::Traits traits{
      .runs_on_host = false, .keeps_range = true, .flops = 2.0 * search_steps(piece_length)};
  const glsl::PreferredLayout along_axis{glsl::Packing::quad(merge.sort.axis)};
  const glsl::Tuning tuning{.schedules = {LineTeam::schedule_for(team_size)},
                            .inputs = {along_axis, along_axis},
                            .output = along_axis,
                            .is_exclusive = true};
  return graph::apply(tuned(glsl::block_kernel("top_k", traits, function), tuning), parts, shape,
                      merge.sort.dtypes(parts[0]));
}

}  // namespace tessera::ops
