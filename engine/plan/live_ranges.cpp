#include "engine/plan/live_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>

#include "tex_util/arithmetic.hpp"

namespace tessera::detail {
namespace {

double most_bytes_for(const LiveRange& range) {
  return range.slack * static_cast<double>(range.spec.bytes());
}

struct Slot {
  TextureSpec spec;
  double most_bytes = std::numeric_limits<double>::infinity();  ///< That its ranges put up with.
  std::map<int, int> last_by_first_step;

  [[nodiscard]] bool is_free_for(const LiveRange& range) const {
    const auto later = last_by_first_step.upper_bound(range.last_step);
    return later == last_by_first_step.begin() || std::prev(later)->second < range.first_step;
  }

  /// Its size once it also holds `other`, if it can.
  [[nodiscard]] std::optional<TextureSpec> grown_for(const TextureSpec& other) const {
    if (spec.encoding != other.encoding || spec.channels != other.channels ||
        spec.is_array() != other.is_array())
      return std::nullopt;
    TextureSpec grown = spec;
    grown.size = {std::max(spec.size.width, other.size.width), std::max(spec.size.height, other.size.height),
                  std::max(spec.size.layers, other.size.layers)};
    return grown;
  }
};

/// The slots so far, indexed by when they are in use.
class Slots {
 public:
  [[nodiscard]] const std::vector<Slot>& all() const { return slots_; }

  /// The slots that are worth trying for a range, in ascending order. That is all of them while they are few.
  /// Of more, it is those whose use ends last before it, and begins first after it.
  [[nodiscard]] std::vector<std::size_t> candidates(const LiveRange& range) const {
    std::vector<std::size_t> found;
    if (slots_.size() <= 2 * most_on_each_side) {
      found.resize(slots_.size());
      std::iota(found.begin(), found.end(), 0);
      return found;
    }
    auto earlier = by_last_step_.lower_bound({range.first_step, 0});
    auto later = by_first_step_.lower_bound({range.last_step + 1, 0});
    for (std::size_t tried = 0; tried < most_on_each_side; ++tried) {
      if (earlier != by_last_step_.begin()) found.push_back((--earlier)->second);
      if (later != by_first_step_.end()) found.push_back((later++)->second);
    }
    std::ranges::sort(found);
    return found;
  }

  /// An index past the last makes a new slot.
  void occupy(std::size_t index, const TextureSpec& spec, const LiveRange& range) {
    if (index == slots_.size()) slots_.emplace_back();
    slots_[index].spec = spec;
    slots_[index].most_bytes = std::min(slots_[index].most_bytes, most_bytes_for(range));
    std::map<int, int>& uses = slots_[index].last_by_first_step;
    if (!uses.empty()) {
      by_first_step_.erase({uses.begin()->first, index});
      by_last_step_.erase({uses.rbegin()->second, index});
    }
    uses[range.first_step] = range.last_step;
    by_first_step_.emplace(uses.begin()->first, index);
    by_last_step_.emplace(uses.rbegin()->second, index);
  }

 private:
  /// Keeps the search at n log n where thousands of tensors are live at once.
  static constexpr std::size_t most_on_each_side = 64;

  std::vector<Slot> slots_;
  std::set<std::pair<int, std::size_t>> by_first_step_;
  std::set<std::pair<int, std::size_t>> by_last_step_;
};

std::uint64_t peak_bytes(const std::vector<LiveRange>& ranges) {
  std::map<int, std::int64_t> changes;
  for (const LiveRange& range : ranges) {
    changes[range.first_step] += static_cast<std::int64_t>(range.spec.bytes());
    changes[range.last_step + 1] -= static_cast<std::int64_t>(range.spec.bytes());
  }
  std::int64_t bytes = 0;
  std::int64_t peak = 0;
  for (const auto& [step, change] : changes) peak = std::max(peak, bytes += change);
  return static_cast<std::uint64_t>(peak);
}

/// Where a range could go, and what that would add to the slots.
struct Offer {
  std::size_t slot = 0;
  TextureSpec spec;
  std::uint64_t cost = 0;
  std::optional<std::int64_t> width;
};

/// Folding has to save more than `fold_cost` bytes. No slot grows past the `tallest` range, which fits the
/// device.
Offer best_offer(const Slots& slots, const LiveRange& range, std::uint64_t fold_cost, std::int64_t tallest) {
  Offer best{slots.all().size(), range.spec, range.spec.bytes()};
  for (const std::size_t index : slots.candidates(range)) {
    const Slot& slot = slots.all()[index];
    if (!slot.is_free_for(range)) continue;
    // Of equal offers the later wins: its slot is smaller.
    const auto consider = [&](const TextureSpec& spec, std::optional<std::int64_t> width) {
      const auto grown = slot.grown_for(spec);
      if (!grown || grown->size.height > tallest) return;
      if (static_cast<double>(grown->bytes()) > std::min(slot.most_bytes, most_bytes_for(range))) return;
      const std::uint64_t cost = grown->bytes() - slot.spec.bytes() + (width ? fold_cost : 0);
      if (cost <= best.cost) best = {index, *grown, cost, width};
    };
    if (range.foldable_texels > 0 && range.slack > 1) {
      TextureSpec folded = range.spec;
      folded.size.width = slot.spec.size.width;
      folded.size.height = ceil_div(range.foldable_texels, folded.size.width);
      consider(folded, folded.size.width);
    }
    consider(range.spec, std::nullopt);
  }
  return best;
}

SlotAssignment assign_in_order(const std::vector<LiveRange>& ranges, const std::vector<std::size_t>& order,
                               std::uint64_t fold_cost) {
  std::int64_t tallest = 0;
  for (const LiveRange& range : ranges) tallest = std::max(tallest, range.spec.size.height);
  Slots slots;
  SlotAssignment assignment{.slot_of = std::vector<int>(ranges.size())};
  for (const std::size_t index : order) {
    const LiveRange& range = ranges[index];
    const Offer offer = best_offer(slots, range, fold_cost, tallest);
    slots.occupy(offer.slot, offer.spec, range);
    assignment.slot_of[index] = static_cast<int>(offer.slot);
    if (offer.width) assignment.widths[index] = *offer.width;
  }
  for (const Slot& slot : slots.all()) assignment.bytes += assignment.slots.emplace_back(slot.spec).bytes();
  return assignment;
}

/// Ranges with no slack first, and then by bytes, weighted by the length of a range to this power. With
/// `rigid_first`, ranges that cannot fold come before those that can fold to fit them.
std::vector<std::size_t> order_of(const std::vector<LiveRange>& ranges, double power, bool rigid_first) {
  std::vector<std::size_t> order(ranges.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) {
    const LiveRange& range = ranges[i];
    return std::tuple(
        range.slack == 1, rigid_first && range.foldable_texels == 0,
        static_cast<double>(range.spec.bytes()) * std::pow(range.last_step - range.first_step + 1, power));
  });
  return order;
}

}  // namespace

SlotAssignment assign_slots(const std::vector<LiveRange>& ranges) {
  const std::uint64_t live_bytes = peak_bytes(ranges);
  SlotAssignment best{.bytes = std::numeric_limits<std::uint64_t>::max()};
  // Greedy placement depends on the order, so several are tried, with folding made cheaper in each round.
  for (const std::uint64_t share : {1, 8, 16, 32, 128, 1024}) {
    for (const auto& [power, rigid_first] :
         {std::pair{0.0, false}, {0.0, true}, {0.25, false}, {0.25, true}, {-0.25, true}}) {
      SlotAssignment tried =
          assign_in_order(ranges, order_of(ranges, power, rigid_first), live_bytes / share + 1);
      tried.live_bytes = live_bytes;
      if (is_compact(tried.bytes, live_bytes)) return tried;
      if (tried.bytes < best.bytes) best = std::move(tried);
    }
  }
  return best;
}

}  // namespace tessera::detail
