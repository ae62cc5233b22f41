#include "engine/slots.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

namespace tessera::detail {
namespace {

struct Slot {
  TextureSpec spec;
  bool is_fixed = false;
  std::map<int, int> last_by_first_step;

  [[nodiscard]] bool is_free_for(const Tenant& tenant) const {
    const auto later = last_by_first_step.upper_bound(tenant.last_step);
    return later == last_by_first_step.begin() || std::prev(later)->second < tenant.first_step;
  }

  /// Its size once it also holds `other`, if it can.
  [[nodiscard]] std::optional<TextureSpec> grown_for(const TextureSpec& other) const {
    if (spec.encoding != other.encoding || spec.channels != other.channels || spec.target() != other.target())
      return std::nullopt;
    TextureSpec grown = spec;
    grown.size = {std::max(spec.size.width, other.size.width), std::max(spec.size.height, other.size.height),
                  std::max(spec.size.layers, other.size.layers)};
    return is_fixed && grown != spec ? std::nullopt : std::optional(grown);
  }
};

std::size_t peak_bytes(const std::vector<Tenant>& tenants) {
  std::map<int, std::int64_t> changes;
  for (const Tenant& tenant : tenants) {
    changes[tenant.first_step] += static_cast<std::int64_t>(tenant.spec.bytes());
    changes[tenant.last_step + 1] -= static_cast<std::int64_t>(tenant.spec.bytes());
  }
  std::int64_t bytes = 0;
  std::int64_t peak = 0;
  for (const auto& [step, change] : changes) peak = std::max(peak, bytes += change);
  return static_cast<std::size_t>(peak);
}

}  // namespace

// The largest go first, each into the free slot that grows least, or into a new one if that costs no more.
SlotAssignment assign_slots(const std::vector<Tenant>& tenants) {
  std::vector<std::size_t> order(tenants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) {
    return std::pair(tenants[i].needs_exact_size, tenants[i].spec.bytes());
  });
  std::vector<Slot> slots;
  SlotAssignment assignment{.slot_of = std::vector<int>(tenants.size()), .live_bytes = peak_bytes(tenants)};
  for (const std::size_t index : order) {
    const Tenant& tenant = tenants[index];
    std::size_t best = slots.size();
    TextureSpec best_spec = tenant.spec;
    std::size_t least_growth = tenant.spec.bytes();
    for (std::size_t slot = 0; slot < slots.size() && least_growth > 0 && !tenant.needs_exact_size; ++slot) {
      const auto grown = slots[slot].is_free_for(tenant) ? slots[slot].grown_for(tenant.spec) : std::nullopt;
      if (!grown || grown->bytes() - slots[slot].spec.bytes() >= least_growth) continue;
      best = slot;
      best_spec = *grown;
      least_growth = grown->bytes() - slots[slot].spec.bytes();
    }
    if (best == slots.size()) slots.push_back({.is_fixed = tenant.needs_exact_size});
    slots[best].spec = best_spec;
    slots[best].last_by_first_step[tenant.first_step] = tenant.last_step;
    assignment.slot_of[index] = static_cast<int>(best);
  }
  for (const Slot& slot : slots) assignment.slots.push_back(slot.spec);
  return assignment;
}

}  // namespace tessera::detail
