#pragma once

// Shares textures between buffers that are never needed at one time. A slot is one such texture.

#include <limits>
#include <map>
#include <vector>

#include "engine/plan/layouts.hpp"

namespace tessera::detail {

/// A buffer, and the steps for which it needs a texture.
struct LiveRange {
  TextureSpec spec;
  int first_step = 0;
  int last_step = 0;
  /// Its texture is at most this many times as large as it is. 1 means that the two have one size.
  double slack = std::numeric_limits<double>::infinity();
  /// If its texels could as well lie in rows of another width, how many each layer has.
  std::int64_t foldable_texels = 0;
};

struct SlotAssignment {
  std::vector<TextureSpec> slots;
  std::vector<int> slot_of;      ///< For each range, which lies in its slot's lower left corner.
  std::uint64_t live_bytes = 0;  ///< The most that the ranges need at one time.
  std::uint64_t bytes = 0;       ///< Of the slots.
  /// Ranges that only fit if they are folded to this width, by their number.
  std::map<std::size_t, std::int64_t> widths;
};

/// Whether textures of `bytes` are few enough for tensors of which `live_bytes` are needed at one time.
constexpr bool is_compact(std::uint64_t bytes, std::uint64_t live_bytes) {
  return 2 * bytes <= 3 * live_bytes;
}

/// Folded ranges cost their shaders a division, so no more are folded than it takes to be compact.
SlotAssignment assign_slots(const std::vector<LiveRange>& ranges);

}  // namespace tessera::detail
