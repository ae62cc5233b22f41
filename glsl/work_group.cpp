#include "glsl/work_group.hpp"

#include <fmt/core.h>

namespace tessera::glsl {
namespace {

/// Larger teams are combined in two rounds, the first leaving this many partial results.
constexpr std::int64_t second_round_size = 16;

enum class Audience : std::uint8_t { FirstMember, WholeTeam };

/// Invocations whose local indices lie `stride` apart.
struct Circle {
  Coord member;
  std::int64_t size = 1;
  std::int64_t stride = 1;
};

void combine_circle(Builder& builder, const Block& block, Circle circle, Values& values,
                    const Combiner& combine, Audience audience) {
  std::vector<std::string> arrays;
  for (const Value& value : values) {
    arrays.push_back(builder.unique_name("shared"));
    builder.declare(
        fmt::format("shared {} {}[{}];", type_name(value.type()), arrays.back(), block.group_size));
  }
  const auto publish = [&](const Value& wanted) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      builder.statement(
          fmt::format("{}{}[{{1}}] = {{2}};", wanted.is_constant() ? "" : "if ({0}) ", arrays[i]),
          std::array{wanted, to_value(block.local_index), values[i]});
    }
    barrier(builder);
  };
  const auto values_of = [&](const Coord& member) {
    const Value position = to_value(block.local_index + (member - circle.member) * circle.stride);
    Values theirs;
    for (std::size_t i = 0; i < values.size(); ++i) {
      theirs.push_back(builder.pinned(values[i].type(), arrays[i] + "[{0}]", std::array{position}));
    }
    return theirs;
  };
  const auto gather = [&](const Range& members) {
    builder.loop(members, values, [&](const Coord& member) { combine(values, values_of(member)); });
  };

  publish(true);
  if (circle.size > 2 * second_round_size) {
    const Value gathers = circle.member < Coord(second_round_size);
    gather({circle.member + second_round_size, choose(gathers, circle.size, 0), second_round_size});
    publish(gathers);
    circle.size = second_round_size;
  }
  if (audience == Audience::WholeTeam) {
    values = values_of(0);
    gather({1, circle.size});
  } else {
    gather({1, choose(equal(circle.member, Coord(0)), circle.size, 0)});
  }
}

}  // namespace

void barrier(Builder& builder) {
  builder.statement("memoryBarrierShared();");
  builder.statement("barrier();");
}

SharedTexels::SharedTexels(Builder& builder, std::int64_t count)
    : builder_(builder), name_(builder.unique_name("shared")) {
  builder.declare(fmt::format("shared vec4 {}[{}];", name_, count));
}

void SharedTexels::store(const Coord& position, const std::array<Value, 4>& lanes,
                         const Value& wanted) const {
  if (wanted.is_constant() && wanted.integer() == 0) return;
  builder_.statement(fmt::format("{}{}[{{4}}] = vec4({{0}}, {{1}}, {{2}}, {{3}});",
                                 wanted.is_constant() ? "" : "if ({5}) ", name_),
                     std::array{lanes[0], lanes[1], lanes[2], lanes[3], to_value(position), wanted});
}

std::array<Value, 4> SharedTexels::load(const Coord& position) const {
  return builder_.pinned_vector(Type::Float, name_ + "[{0}]", std::array{to_value(position)});
}

void combine_team(Invocation& invocation, const Block& block, Values& values, const Combiner& combine) {
  const Schedule& schedule = block.schedule;
  if (schedule.team == 1) return;
  const Circle team{block.team_member, schedule.team,
                    schedule.team_is_adjacent ? 1 : block.group_size / schedule.team};
  combine_circle(invocation.builder(), block, team, values, combine, Audience::FirstMember);
}

void sum_team(Invocation& invocation, const Block& block, Values& values) {
  combine_team(invocation, block, values, [](Values& ours, const Values& theirs) {
    for (std::size_t i = 0; i < ours.size(); ++i) ours[i] = ours[i] + theirs[i];
  });
}

void combine_along(Invocation& invocation, const Block& block, int axis, Values& values,
                   const Combiner& combine) {
  const Shape& group = block.schedule.group;
  if (group.rank() == 0 || group[axis] == 1) return;
  Circle line{block.in_group[axis], group[axis]};
  for (int inner = axis + 1; inner < group.rank(); ++inner) line.stride *= group[inner];
  combine_circle(invocation.builder(), block, line, values, combine, Audience::WholeTeam);
}

}  // namespace tessera::glsl
