#pragma once

// Pieces of the tables that choose how block kernels are spread over invocations.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/plan/profile.hpp"
#include "glsl/kernel.hpp"
#include "tex_util/arithmetic.hpp"
#include "tex_util/require.hpp"

namespace tessera::ops {

using Schedules = std::vector<glsl::Schedule>;

inline std::int64_t power_of_two_below(std::int64_t count) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(1, count))));
}

inline std::int64_t power_of_two_above(std::int64_t count) { return power_of_two_below(2 * count - 1); }

/// The team with which `blocks` blocks fill a GPU, if their loop has at least `steps` steps to share.
inline int team_for(const DeviceProfile& device, std::int64_t blocks, std::int64_t steps,
                    std::int64_t largest) {
  const std::int64_t wanted =
      power_of_two_above(ceil_div(device.rules().busy_invocations, std::max<std::int64_t>(1, blocks)));
  return static_cast<int>(std::min({wanted, power_of_two_below(steps), power_of_two_below(largest)}));
}

inline std::int64_t block_count(const Shape& shape, const Shape& block) {
  std::int64_t count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) count *= ceil_div(shape[axis], block[axis]);
  return count;
}

inline bool offers(const Schedules& schedules, const std::string& name) {
  return std::ranges::find(schedules, name, &glsl::Schedule::name) != schedules.end();
}

/// Moves the schedule of this name to the front. "plain" stands for one texel an invocation.
inline void prefer(Schedules& schedules, const std::string& name) {
  if (name == "plain") schedules.push_back({.name = name});
  const auto found = std::ranges::find(schedules, name, &glsl::Schedule::name);
  require(found != schedules.end(), "a table of schedules prefers '{}', which it does not have", name);
  std::rotate(schedules.begin(), found, found + 1);
}

inline Schedules joined(Schedules first, const Schedules& then) {
  first.insert(first.end(), then.begin(), then.end());
  return first;
}

inline glsl::Kernel tuned(glsl::Kernel kernel, glsl::Tuning tuning) {
  kernel.tuning = std::make_shared<const glsl::Tuning>(std::move(tuning));
  return kernel;
}

}  // namespace tessera::ops
