#pragma once

// Shares textures between buffers that are never needed at one time.

#include <vector>

#include "engine/texture_pool.hpp"

namespace tessera::detail {

struct Tenant {
  TextureSpec spec;
  int first_step = 0;
  int last_step = 0;
  /// A result's texture can be lent, and so is no larger than the result.
  bool needs_exact_size = false;
};

struct SlotAssignment {
  std::vector<TextureSpec> slots;
  std::vector<int> slot_of;    ///< For each tenant, which lies in its slot's lower left corner.
  std::size_t live_bytes = 0;  ///< The most that the tenants need at one time.
};

SlotAssignment assign_slots(const std::vector<Tenant>& tenants);

}  // namespace tessera::detail
