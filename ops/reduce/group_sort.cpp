// Each invocation sorts a few neighbours in its registers. The team then merges those runs in shared memory.

#include "ops/reduce/group_sort.hpp"

#include <cmath>

#include "glsl/work_group.hpp"
#include "ops/reduce/run_pair.hpp"
#include "ops/support/line_team.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::SharedValues;
using glsl::Type;
using glsl::Value;
using glsl::Values;

/// So few take two merges at most, whose shaders are quicker to compile.
constexpr std::int64_t longest_plain_axis = 4;

struct PieceSort : KeySort {
  std::int64_t piece;  ///< A power of two.
  std::int64_t kept;   ///< Of each piece.
  Type type;
};

class PieceSorter {
 public:
  PieceSorter(const PieceSort& sort, glsl::Invocation& in, const glsl::Block& block)
      : sort_(sort),
        in_(in),
        length_(in.input_shape(0)[sort.axis]),
        team_(in, block, sort.axis, ceil_div(length_, sort.piece), sort.kept),
        first_(team_.member() * own_count) {
    for (int part = 0; part < sort.parts(); ++part)
      shared_.emplace_back(in.builder(), part == 0 ? sort.type : Type::Int, team_.teams() * sort.piece);
  }

  void write() const {
    std::vector<Parts> lines;
    for (std::int64_t line = 0; line < team_.line_count(); ++line) {
      Parts& own = lines.emplace_back(read_own(line));
      sort_in_registers(own);
      for (std::int64_t run = own_count; run < sort_.piece; run *= 2) merge(own, run);
    }
    for (std::int64_t done = 0; done < own_count; done += team_.lanes()) {
      team_.store(
          team_.piece() * sort_.kept + first_ + done, first_ + done < Coord(sort_.kept), sort_.parts(),
          [&](int part, std::int64_t line, std::int64_t lane) { return lines[line].at(part)[done + lane]; });
    }
  }

 private:
  /// The invocation's keys, and their indices.
  using Parts = std::array<Values, 2>;

  /// The greatest key fills up the last piece. The sort is stable, so those stay at its end.
  [[nodiscard]] Parts read_own(std::int64_t line) const {
    const Value greatest(sort_.type, sort_.type == Type::Long ? INT64_MAX : INT32_MAX);
    Parts own;
    for (std::int64_t i = 0; i < own_count; ++i) {
      const Coord position = team_.piece() * sort_.piece + first_ + i;
      own[0].push_back(select(position < length_, in_.read(0, team_.at(line, position)), greatest));
      own[1].push_back(to_value(position));
    }
    return own;
  }

  /// Swaps only neighbours, which is stable.
  static void sort_in_registers(Parts& own) {
    for (std::int64_t round = 0; round < own_count; ++round) {
      for (std::int64_t i = 1 + round % 2; i < own_count; i += 2) {
        const Value swaps = own[0][i] < own[0][i - 1];
        for (Values& part : own) {
          const Value earlier = part[i - 1];
          part[i - 1] = select(swaps, part[i], earlier);
          part[i] = select(swaps, earlier, part[i]);
        }
      }
    }
  }

  void merge(Parts& own, std::int64_t run) const {
    const Coord place = team_.slot() * sort_.piece + first_;
    for (int part = 0; part < sort_.parts(); ++part) {
      for (std::int64_t i = 0; i < own_count; ++i) shared_[part].store(place + i, own.at(part)[i]);
    }
    barrier(in_.builder());
    const Coord start = place / (2 * run) * (2 * run);
    const RunPair pair{[&](const Coord& offset) { return shared_[0].load(start + offset); }, run, 2 * run,
                       place % (2 * run)};
    const Coord passed =
        count_each(in_, 1, run, [&](std::size_t, const Coord& offset) { return pair.has_passed(offset); })[0];
    const std::vector<RunPair::Element> taken = pair.take(passed, own_count);
    for (std::int64_t i = 0; i < own_count; ++i) {
      own[0][i] = taken[i].key;
      if (sort_.has_indices) own[1][i] = shared_[1].load(start + taken[i].offset);
    }
    barrier(in_.builder());
  }

  const PieceSort& sort_;
  glsl::Invocation& in_;
  std::int64_t length_;
  LineTeam team_;
  Coord first_;  ///< The invocation's first place in the piece.
  std::vector<SharedValues> shared_;
};

}  // namespace

SortedRuns sort_in_groups(const DeviceProfile& device, const Tensor& keys, const KeySort& sort) {
  const std::int64_t length = keys.shape()[sort.axis];
  if (!device.has_work_groups() || length <= longest_plain_axis) return {{keys}};
  const Type type = glsl::type_of(keys.dtype());
  std::int64_t piece =
      std::min(power_of_two_above(length), own_count * power_of_two_below(device.largest_group()));
  while (SharedValues::bytes_for(type, piece) +
             SharedValues::bytes_for(Type::Int, sort.has_indices ? piece : 0) >
         device.limits.shared_memory_bytes)
    piece /= 2;
  // Each piece's results start a texel of their own.
  const std::int64_t kept = length <= piece ? sort.k : std::min(piece, round_up(sort.k, 4));

  const auto function = [pieces = PieceSort{sort, piece, kept, type}](glsl::Invocation& in,
                                                                      const glsl::Block& block) {
    PieceSorter(pieces, in, block).write();
    return Values();
  };
  const double comparisons = std::pow(search_steps(piece), 2) * static_cast<double>(piece);
  const glsl::Traits traits{
      .runs_on_host = false, .keeps_range = true, .flops = comparisons / static_cast<double>(kept)};
  const glsl::PreferredLayout along_axis{glsl::Packing::quad(sort.axis)};
  const glsl::Tuning tuning{.schedules = {LineTeam::schedule_for(piece / own_count)},
                            .inputs = {along_axis},
                            .output = along_axis,
                            .is_exclusive = true};
  const Shape shape = with_size(keys.shape(), sort.axis, length_of_runs(length, piece, kept));
  return {graph::apply(tuned(glsl::block_kernel("top_k", traits, function), tuning), {keys}, shape,
                       sort.dtypes(keys)),
          kept};
}

}  // namespace tessera::ops
