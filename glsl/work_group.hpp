#pragma once

// What the invocations of a compute work group do together. All of them must reach each call.

#include <array>
#include <string>

#include "glsl/kernel.hpp"

namespace tessera::glsl {

/// How far apart the local indices of two neighbours along an axis of the schedule's group are.
std::int64_t group_stride(const Schedule& schedule, int axis);

/// Waits for the whole group, and makes its writes to shared memory visible.
void barrier(Builder& builder);

/// A vec4 variable. Drivers compile these faster than four floats, and run only these as pairs of halves.
class Quad {
 public:
  /// Of zeros.
  Quad(Builder& builder, bool is_half);

  void add(const Quad& other) const;
  /// Adds `other` times one lane of `factors`.
  void add_product(const Quad& factors, int lane, const Quad& other) const;
  void scale(const Value& factor) const;
  /// As they are now.
  [[nodiscard]] std::array<Value, 4> lanes() const;

 private:
  friend class SharedTexels;
  Quad(Builder& builder, bool is_half, std::string_view pattern, std::span<const Value> arguments);

  Builder* builder_;
  std::string name_;
};

/// An array of vec4 in shared memory.
class SharedTexels {
 public:
  SharedTexels(Builder& builder, std::int64_t count, bool is_half = false);
  void store(const Coord& position, const std::array<Value, 4>& lanes, const Value& is_wanted = true) const;
  [[nodiscard]] std::array<Value, 4> load(const Coord& position) const;
  [[nodiscard]] Quad load_quad(const Coord& position) const;

  /// These two keep floats whole in an array of halves too, where each vec4 then takes a place in both halves
  /// of the array.
  void store_floats(const Coord& position, const Quad& quad) const;
  [[nodiscard]] std::array<Value, 4> load_floats(const Coord& position) const;

 private:
  /// The text of an element, whose "{0}" is the value returned.
  [[nodiscard]] std::pair<std::string, Value> element(const Coord& position) const;
  [[nodiscard]] std::string packed(const std::string& vector) const;
  [[nodiscard]] std::string unpacked(const std::string& element) const;

  Builder& builder_;
  std::string name_;
  std::int64_t count_;
  bool is_half_;
};

/// An array of scalars in shared memory. It skips a word after every 32, so that invocations whose positions
/// lie a power of two apart meet in no bank.
class SharedValues {
 public:
  SharedValues(Builder& builder, Type type, std::int64_t count);
  static std::int64_t bytes_for(Type type, std::int64_t count);

  /// The position must be in the array if the store is wanted.
  void store(const Coord& position, const Value& value, const Value& is_wanted = true) const;
  /// Past the end, it gives the last one.
  [[nodiscard]] Value load(const Coord& position) const;

 private:
  Builder& builder_;
  std::string name_;
  Type type_;
  std::int64_t count_;
};

/// Folds the second list into the first.
using Combiner = std::function<void(Values&, const Values&)>;

/// Combines the `values` of a team's members for the first of them, in a fixed order. Takes 4 bytes of shared
/// memory for each value and invocation. Without a team it does nothing.
void combine_team(Invocation& invocation, const Block& block, Values& values, const Combiner& combine);
void sum_team(Invocation& invocation, const Block& block, Values& values);

/// The same, with the result going to all, for the invocations that differ only in their place along `axis`
/// of the work group.
void combine_along(Invocation& invocation, const Block& block, int axis, Values& values,
                   const Combiner& combine);

/// The same in a cooperating group of `group_size`, for each run of `team` neighbours, a power of two.
void combine_neighbours(Builder& builder, const Coord& member, std::int64_t group_size, std::int64_t team,
                        Values& values, const Combiner& combine);

/// The combiner that adds.
void add_each(Values& ours, const Values& theirs);

}  // namespace tessera::glsl
