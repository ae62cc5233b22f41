#include "glsl/work_group.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tessera::glsl {
namespace {

/// Larger teams are combined in two rounds, the first leaving this many partial results.
constexpr std::int64_t second_round_size = 16;
/// Loads that are written out overlap, where those of a loop wait for one another.
constexpr std::int64_t most_loads_at_once = 128;

constexpr std::int64_t banks = 32;

Coord past_gaps(const Coord& position) { return position + position / banks; }

bool is_true(const Value& x) { return x.is_constant() && x.integer() != 0; }

enum class Audience : std::uint8_t { FirstMember, WholeTeam };

/// Invocations whose local indices lie `stride` apart. Their number is a power of two.
struct Circle {
  Coord member;
  std::int64_t size = 1;
  std::int64_t stride = 1;
};

void combine_circle(Builder& builder, const Block& block, Circle circle, Values& values,
                    const Combiner& combine, Audience audience) {
  // Four floats share a vec4, which is quicker both to compile and to load.
  const bool are_floats = std::ranges::all_of(values, [](const Value& x) { return x.type() == Type::Float; });
  const std::size_t in_quads = are_floats ? values.size() / 4 * 4 : 0;
  std::vector<SharedTexels> quads;
  for (std::size_t i = 0; i < in_quads; i += 4) quads.emplace_back(builder, block.group_size);
  std::vector<std::string> arrays(values.size());
  for (std::size_t i = in_quads; i < values.size(); ++i) {
    arrays[i] = builder.unique_name("shared");
    builder.declare(
        fmt::format("shared {} {}[{}];", type_name(values[i].type()), arrays[i], block.group_size));
  }
  const auto publish = [&](const Value& wanted) {
    for (std::size_t i = 0; i < in_quads; i += 4)
      quads[i / 4].store(block.local_index, {values[i], values[i + 1], values[i + 2], values[i + 3]}, wanted);
    for (std::size_t i = in_quads; i < values.size(); ++i) {
      builder.statement(fmt::format("{}{}[{{1}}] = {{2}};", is_true(wanted) ? "" : "if ({0}) ", arrays[i]),
                        std::array{wanted, to_value(block.local_index), values[i]});
    }
    barrier(builder);
  };
  const auto values_of = [&](const Coord& member) {
    const Coord position = block.local_index + (member - circle.member) * circle.stride;
    Values theirs;
    for (const SharedTexels& quad : quads) std::ranges::copy(quad.load(position), std::back_inserter(theirs));
    for (std::size_t i = in_quads; i < values.size(); ++i)
      theirs.push_back(builder.pinned(values[i].type(), arrays[i] + "[{0}]", std::array{to_value(position)}));
    return theirs;
  };
  // Only the invocations that `take_part` fold in `count` members, `step` apart.
  const auto gather = [&](const Value& take_part, const Coord& first, std::int64_t count, std::int64_t step) {
    const std::int64_t at_once = count * std::ssize(values) <= most_loads_at_once ? count : 1;
    builder.loop({0, choose(take_part, count, 0), at_once}, values, [&](const Coord& done) {
      for (std::int64_t i = 0; i < at_once; ++i) combine(values, values_of(first + (done + i) * step));
    });
  };

  publish(true);
  if (circle.size > 2 * second_round_size) {
    const Value gathers = circle.member < Coord(second_round_size);
    gather(gathers, circle.member + second_round_size, circle.size / second_round_size - 1,
           second_round_size);
    publish(gathers);
    circle.size = second_round_size;
  }
  if (audience == Audience::WholeTeam) values = values_of(0);
  gather(audience == Audience::WholeTeam ? Value(true) : equal(circle.member, Coord(0)), 1, circle.size - 1,
         1);
}

}  // namespace

std::int64_t group_stride(const Schedule& schedule, int axis) {
  std::int64_t stride = 1;
  for (int other = 0; other < schedule.group.rank(); ++other) {
    if (schedule.column_major ? other < axis : other > axis) stride *= schedule.group[other];
  }
  return stride;
}

void barrier(Builder& builder) {
  builder.statement("memoryBarrierShared();");
  builder.statement("barrier();");
}

Quad::Quad(Builder& builder, bool is_half) : Quad(builder, is_half, "vec4(0)", {}) {}

Quad::Quad(Builder& builder, bool is_half, std::string_view pattern, std::span<const Value> arguments)
    : builder_(&builder), name_(builder.unique_name("quad")) {
  builder.statement(fmt::format("{}vec4 {} = {};", is_half ? "mediump " : "", name_, pattern), arguments);
}

void Quad::add(const Quad& other) const { builder_->statement(fmt::format("{} += {};", name_, other.name_)); }

void Quad::add_product(const Quad& factors, int lane, const Quad& other) const {
  builder_->statement(
      fmt::format("{} += {}.{} * {};", name_, factors.name_, std::string(4, "xyzw"[lane]), other.name_));
}

void Quad::scale(const Value& factor) const { builder_->statement(name_ + " *= {0};", std::array{factor}); }

std::array<Value, 4> Quad::lanes() const { return builder_->pinned_vector(Type::Float, name_, {}); }

SharedTexels::SharedTexels(Builder& builder, std::int64_t count, bool is_half)
    : builder_(builder), name_(builder.unique_name("shared")), count_(count), is_half_(is_half) {
  builder.declare(fmt::format("shared {} {}[{}];", is_half ? "uvec2" : "vec4", name_, count));
}

// Not `shared mediump vec4`: NVIDIA 580 stores NaN there for a float that was made from its bits.
std::string SharedTexels::packed(const std::string& vector) const {
  return is_half_ ? "pack_halves(" + vector + ")" : vector;
}
std::string SharedTexels::unpacked(const std::string& element) const {
  return is_half_ ? "unpack_halves(" + element + ")" : element;
}

// The constant is always a literal, which becomes a part of the instruction.
std::pair<std::string, Value> SharedTexels::element(const Coord& position) const {
  return {fmt::format("{}[{{0}} + {}]", name_, position.constant()),
          to_value(position - position.constant())};
}

void SharedTexels::store(const Coord& position, const std::array<Value, 4>& lanes,
                         const Value& is_wanted) const {
  const auto [text, index] = element(position);
  builder_.statement(fmt::format("{}{} = {};", is_true(is_wanted) ? "" : "if ({5}) ", text,
                                 packed("vec4({1}, {2}, {3}, {4})")),
                     std::array{index, lanes[0], lanes[1], lanes[2], lanes[3], is_wanted});
}

std::array<Value, 4> SharedTexels::load(const Coord& position) const {
  const auto [text, index] = element(position);
  return builder_.pinned_vector(Type::Float, unpacked(text), std::array{index});
}

Quad SharedTexels::load_quad(const Coord& position) const {
  const auto [text, index] = element(position);
  return {builder_, is_half_, unpacked(text), std::array{index}};
}

void SharedTexels::store_floats(const Coord& position, const Quad& quad) const {
  const auto [text, index] = element(position);
  if (!is_half_) return builder_.statement(fmt::format("{} = {};", text, quad.name_), std::array{index});
  for (const auto& [place, lanes] : {std::pair{text, "xy"}, {element(position + count_ / 2).first, "zw"}})
    builder_.statement(fmt::format("{} = floatBitsToUint({}.{});", place, quad.name_, lanes),
                       std::array{index});
}

std::array<Value, 4> SharedTexels::load_floats(const Coord& position) const {
  if (!is_half_) return load(position);
  const auto [text, index] = element(position);
  return builder_.pinned_vector(
      Type::Float, fmt::format("uintBitsToFloat(uvec4({}, {}))", text, element(position + count_ / 2).first),
      std::array{index});
}

SharedValues::SharedValues(Builder& builder, Type type, std::int64_t count)
    : builder_(builder), name_(builder.unique_name("shared")), type_(type), count_(count) {
  builder.declare(fmt::format("shared {} {}[{}];", type_name(type), name_, past_gaps(count).constant()));
}

std::int64_t SharedValues::bytes_for(Type type, std::int64_t count) {
  return past_gaps(count).constant() * word_count(type) * 4;
}

void SharedValues::store(const Coord& position, const Value& value, const Value& is_wanted) const {
  builder_.statement(fmt::format("{}{}[{{1}}] = {{2}};", is_true(is_wanted) ? "" : "if ({0}) ", name_),
                     std::array{is_wanted, to_value(past_gaps(position)), convert(value, type_)});
}

Value SharedValues::load(const Coord& position) const {
  return builder_.pinned(type_, name_ + "[{0}]",
                         std::array{to_value(past_gaps(clamp(position, 0, count_ - 1)))});
}

void add_each(Values& ours, const Values& theirs) {
  for (std::size_t i = 0; i < ours.size(); ++i) ours[i] = ours[i] + theirs[i];
}

void combine_neighbours(Builder& builder, const Coord& member, std::int64_t group_size, std::int64_t team,
                        Values& values, const Combiner& combine) {
  if (team == 1) return;
  combine_circle(builder, {.local_index = member, .group_size = group_size}, {member % team, team, 1}, values,
                 combine, Audience::WholeTeam);
}

void combine_team(Invocation& invocation, const Block& block, Values& values, const Combiner& combine) {
  const Schedule& schedule = block.schedule;
  if (schedule.team == 1) return;
  const Circle team{block.team_member, schedule.team,
                    schedule.team_is_adjacent ? 1 : block.group_size / schedule.team};
  combine_circle(invocation.builder(), block, team, values, combine, Audience::FirstMember);
}

void sum_team(Invocation& invocation, const Block& block, Values& values) {
  combine_team(invocation, block, values, add_each);
}

void combine_along(Invocation& invocation, const Block& block, int axis, Values& values,
                   const Combiner& combine) {
  const Shape& group = block.schedule.group;
  if (group.rank() == 0 || group[axis] == 1) return;
  const Circle line{block.in_group[axis], group[axis], group_stride(block.schedule, axis)};
  combine_circle(invocation.builder(), block, line, values, combine, Audience::WholeTeam);
}

}  // namespace tessera::glsl
