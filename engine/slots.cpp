#include "engine/slots.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>

#include "tex_util/arithmetic.hpp"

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

/// Where a tenant could go, and what that would add to the slots.
struct Offer {
  std::size_t slot = 0;
  TextureSpec spec;
  std::size_t cost = 0;
  std::optional<std::int64_t> width;
};

/// Folding has to save more than `fold_cost` bytes. No slot grows past the `tallest` tenant, which fits the
/// device.
Offer best_offer(const std::vector<Slot>& slots, const Tenant& tenant, std::size_t fold_cost,
                 std::int64_t tallest) {
  Offer best{slots.size(), tenant.spec, tenant.spec.bytes()};
  for (std::size_t index = 0; index < slots.size() && !tenant.needs_exact_size; ++index) {
    const Slot& slot = slots[index];
    if (!slot.is_free_for(tenant)) continue;
    // Of equal offers the later wins: its slot is smaller.
    const auto consider = [&](const TextureSpec& spec, std::optional<std::int64_t> width) {
      const auto grown = slot.grown_for(spec);
      if (!grown || grown->size.height > tallest) return;
      const std::size_t cost = grown->bytes() - slot.spec.bytes() + (width ? fold_cost : 0);
      if (cost <= best.cost) best = {index, *grown, cost, width};
    };
    if (tenant.foldable_texels > 0) {
      TextureSpec folded = tenant.spec;
      folded.size.width = slot.spec.size.width;
      folded.size.height = ceil_div(tenant.foldable_texels, folded.size.width);
      consider(folded, folded.size.width);
    }
    consider(tenant.spec, std::nullopt);
  }
  return best;
}

SlotAssignment assign_in_order(const std::vector<Tenant>& tenants, const std::vector<std::size_t>& order,
                               std::size_t fold_cost) {
  std::int64_t tallest = 0;
  for (const Tenant& tenant : tenants) tallest = std::max(tallest, tenant.spec.size.height);
  std::vector<Slot> slots;
  SlotAssignment assignment{.slot_of = std::vector<int>(tenants.size())};
  for (const std::size_t index : order) {
    const Tenant& tenant = tenants[index];
    const Offer offer = best_offer(slots, tenant, fold_cost, tallest);
    if (offer.slot == slots.size()) slots.push_back({.is_fixed = tenant.needs_exact_size});
    slots[offer.slot].spec = offer.spec;
    slots[offer.slot].last_by_first_step[tenant.first_step] = tenant.last_step;
    assignment.slot_of[index] = static_cast<int>(offer.slot);
    if (offer.width) assignment.widths[index] = *offer.width;
  }
  for (const Slot& slot : slots) assignment.bytes += assignment.slots.emplace_back(slot.spec).bytes();
  return assignment;
}

/// Results first, and then by bytes, weighted by the length of a tenant's life to this power. With
/// `rigid_first`, tenants that cannot fold come before those that can fold to fit them.
std::vector<std::size_t> order_of(const std::vector<Tenant>& tenants, double power, bool rigid_first) {
  std::vector<std::size_t> order(tenants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) {
    const Tenant& tenant = tenants[i];
    return std::tuple(
        tenant.needs_exact_size, rigid_first && tenant.foldable_texels == 0,
        static_cast<double>(tenant.spec.bytes()) * std::pow(tenant.last_step - tenant.first_step + 1, power));
  });
  return order;
}

}  // namespace

SlotAssignment assign_slots(const std::vector<Tenant>& tenants) {
  const std::size_t live_bytes = peak_bytes(tenants);
  SlotAssignment best{.bytes = std::numeric_limits<std::size_t>::max() / 2};
  for (const std::size_t share : {1, 8, 16, 32, 128, 1024}) {
    for (const auto& [power, rigid_first] :
         {std::pair{0.0, false}, {0.0, true}, {0.25, false}, {0.25, true}, {-0.25, true}}) {
      SlotAssignment tried =
          assign_in_order(tenants, order_of(tenants, power, rigid_first), live_bytes / share + 1);
      tried.live_bytes = live_bytes;
      if (is_compact(tried.bytes, live_bytes)) return tried;
      if (tried.bytes < best.bytes) best = std::move(tried);
    }
  }
  return best;
}

}  // namespace tessera::detail
