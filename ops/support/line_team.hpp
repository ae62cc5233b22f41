#pragma once

// For cooperating kernels that work along one axis, such as a sort or a transform.

#include "ops/support/boxes.hpp"
#include "ops/support/remap.hpp"

namespace tessera::ops {

/// A team of invocations takes one piece of the axis, in all the lines that share texels of the output.
class LineTeam {
 public:
  /// Smaller teams share a work group.
  static constexpr std::int64_t least_group = 64;

  static std::int64_t teams_in_group(std::int64_t team_size) {
    return std::max<std::int64_t>(1, least_group / team_size);
  }
  static glsl::Schedule schedule_for(std::int64_t team_size) {
    return {.name = "one-pass",
            .stage = glsl::ShaderStage::Compute,
            .group = {teams_in_group(team_size), team_size},
            .cooperates = true,
            .literal_sizes = true};
  }

  /// Starts the groups of such a schedule. Each line has so many pieces, of `length` elements at most.
  LineTeam(const glsl::Invocation& in, const glsl::Block& block, int axis, std::int64_t pieces,
           std::int64_t length)
      : LineTeam(in, block, axis) {
    const auto [group, index] =
        output_.start(ceil_div(lines_.count() * pieces, teams_), teams_ * length * line_count());
    member_ = index % size_;
    slot_ = index / size_;
    const glsl::Coord number = group * teams_ + slot_;
    piece_ = number % pieces;
    first_ = lines_.first_of(number / pieces);
    is_needed_ = number < glsl::Coord(lines_.count() * pieces);
  }

  /// For whole lines whose elements lie far apart. A group's teams form a `tile`, and take turns among its
  /// invocations, so that neighbours touch texels that lie together.
  LineTeam(const glsl::Invocation& in, const glsl::Block& block, int axis, const Shape& tile)
      : LineTeam(in, block, axis) {
    Shape extent = lines_.extent();
    for (int other = 0; other < extent.rank(); ++other) extent[other] *= tile[other];
    const Boxes tiles(in.output_shape(), ~AxisSet().set(axis), extent);
    const auto [group, index] = output_.start(tiles.count(), extent.elements() * in.output_shape()[axis]);
    member_ = index / teams_;
    slot_ = index % teams_;
    first_ = tiles.first_of(group);
    const glsl::Index place = glsl::unflatten(slot_, tile);
    for (int other = 0; other < extent.rank(); ++other)
      first_[other] = first_[other] + place[other] * lines_.extent()[other];
    is_needed_ = group < glsl::Coord(tiles.count());
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const glsl::Coord& member() const { return member_; }
  /// The teams of the work group, and which of them this is.
  [[nodiscard]] std::int64_t teams() const { return teams_; }
  [[nodiscard]] const glsl::Coord& slot() const { return slot_; }
  [[nodiscard]] const glsl::Coord& piece() const { return piece_; }
  [[nodiscard]] std::int64_t line_count() const { return lines_.extent().elements(); }
  /// The elements of a texel along the axis.
  [[nodiscard]] std::int64_t lanes() const { return output_.texel()[axis_]; }

  [[nodiscard]] glsl::Index at(std::int64_t line, const glsl::Coord& position) const {
    return with_coord(moved(first_, glsl::unflatten(line, lines_.extent())), axis_, position);
  }

  /// Stores the texel that starts at `position`. `value(output, line, lane)` gives its elements.
  template <class Element>
  void store(const glsl::Coord& position, const glsl::Value& is_wanted, int outputs,
             const Element& value) const {
    glsl::Patch patch{at(0, position), output_.texel(), {}, is_needed_ && is_wanted};
    for (int output = 0; output < outputs; ++output) {
      for (std::int64_t element = 0; element < patch.extent.elements(); ++element) {
        const glsl::Index place = glsl::unflatten(element, patch.extent);
        patch.values.push_back(value(output, flatten(with_coord(place, axis_, 0), lines_.extent()).constant(),
                                     place[axis_].constant()));
      }
    }
    output_.store({&patch, 1});
  }

 private:
  LineTeam(const glsl::Invocation& in, const glsl::Block& block, int axis)
      : output_(*block.cooperation),
        axis_(axis),
        teams_(block.schedule.group[0]),
        size_(block.schedule.group[1]),
        lines_(in.output_shape(), ~AxisSet().set(axis), output_.texel()) {}

  glsl::Cooperation& output_;
  int axis_;
  std::int64_t teams_;
  std::int64_t size_;
  Boxes lines_;
  glsl::Coord member_;
  glsl::Coord slot_;
  glsl::Coord piece_;
  glsl::Index first_;
  glsl::Value is_needed_;
};

}  // namespace tessera::ops
