#pragma once

// A compiled plan as plain data: its steps, which of them are replayed, and the texture that each buffer lies
// in.

#include <optional>
#include <vector>

#include <tessera/unstable/inspect.hpp>

#include "engine/plan/layouts.hpp"
#include "engine/plan/planner.hpp"

namespace tessera::detail {

/// What a graph's results are for. The first `outputs` outlast a run. Then each state has two: its next
/// value, and its initial one.
struct ReplayRequest {
  std::size_t outputs = 0;
  std::vector<std::optional<int>> states;  ///< The vertex of each, if anything reads it.
};

struct StateBuffers {
  std::optional<int> present;
  int next = 0;
  int initial = 0;
  int first_slot = 0;  ///< Of the two that it alternates between.
};

struct ReplayPlan {
  Steps steps;
  std::vector<int> constant_steps;  ///< Run once, when the plan is prepared.
  std::vector<int> replayed_steps;
  std::vector<bool> feeds_state;  ///< For each replayed step.
  std::vector<StateBuffers> states;

  /// The plan's textures. Those without a spec hold a constant, which brings its own.
  std::vector<std::optional<TextureSpec>> slots;
  std::vector<int> slot_of;    ///< By buffer, but for views and states.
  std::vector<int> constants;  ///< The buffers that do not vary, but that runs use.
  unstable::PlanMemory memory;
};

/// The fastest plan whose textures take at most 1.5 times what is live at one time or, failing that, the
/// smallest.
ReplayPlan plan_replay(const KernelGraph& graph, const ReplayRequest& request, const DeviceProfile& device,
                       const VariantTable& variants);

}  // namespace tessera::detail
