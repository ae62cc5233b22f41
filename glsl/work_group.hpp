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

/// An array of vec4 in shared memory.
class SharedTexels {
 public:
  SharedTexels(Builder& builder, std::int64_t count);
  void store(const Coord& position, const std::array<Value, 4>& lanes) const;
  [[nodiscard]] std::array<Value, 4> load(const Coord& position) const;

 private:
  Builder& builder_;
  std::string name_;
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

}  // namespace tessera::glsl
