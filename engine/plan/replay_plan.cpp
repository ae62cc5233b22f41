#include "engine/plan/replay_plan.hpp"

#include <algorithm>
#include <map>

#include "engine/plan/live_ranges.hpp"
#include "engine/plan/loops.hpp"

namespace tessera::detail {
namespace {

constexpr int no_slot = -1;
/// A tiled GPU may load and store all of a target, however little of it is drawn.
constexpr double tiled_target_slack = 2;

void find_states(ReplayPlan& plan, const ReplayRequest& request) {
  const Steps& steps = plan.steps;
  std::size_t result = request.outputs;
  for (const std::optional<int>& vertex : request.states) {
    StateBuffers state{.next = steps.results[result], .initial = steps.results[result + 1]};
    if (vertex && steps.given.contains(*vertex)) state.present = steps.given.at(*vertex);
    plan.states.push_back(state);
    result += 2;
  }
}

void sort_steps(ReplayPlan& plan) {
  const Steps& steps = plan.steps;
  for (int step = 0; step < std::ssize(steps.steps); ++step)
    (steps.steps[step].varies ? plan.replayed_steps : plan.constant_steps).push_back(step);
  std::vector<bool> is_needed(steps.buffers.size());
  for (const StateBuffers& state : plan.states) is_needed[state.next] = true;
  // Loops always run whole.
  for (const Loop& loop : steps.loops) {
    for (const auto& [present, next] : loop.variables) is_needed[present] = true;
  }
  plan.feeds_state.resize(plan.replayed_steps.size());
  for (std::size_t position = plan.replayed_steps.size(); position-- > 0;) {
    const Step& step = steps.steps[plan.replayed_steps[position]];
    plan.feeds_state[position] = step.loop != no_loop || std::ranges::any_of(step.outputs, [&](int output) {
                                   return is_needed[output];
                                 });
    if (!plan.feeds_state[position]) continue;
    for (const int buffer : steps.buffers_of(step)) is_needed[buffer] = true;
  }
}

/// What a loop reads from before it, it needs again in each turn. So does a stack.
void last_through_loops(const ReplayPlan& plan, std::map<int, LiveRange>& ranges) {
  const Steps& steps = plan.steps;
  std::vector<int> starts(steps.loops.size(), -1);
  for (int position = 0; position < std::ssize(plan.replayed_steps); ++position) {
    const Step& step = steps.steps[plan.replayed_steps[position]];
    for (int loop = step.loop; loop != no_loop; loop = steps.loops[loop].parent) {
      if (starts[loop] < 0) starts[loop] = position;
      const int last = starts[loop] + static_cast<int>(steps.loops[loop].step_count) - 1;
      for (const int buffer : steps.buffers_of(step)) {
        LiveRange& range = ranges.at(buffer);
        const bool is_stack = step.stacks && loop == step.loop && buffer == step.outputs.front();
        if (is_stack) range.first_step = starts[loop];
        if (is_stack || range.first_step < starts[loop]) range.last_step = std::max(range.last_step, last);
      }
    }
  }
}

/// By buffer. Inputs arrive before step 0, and last throughout if there is state, since steps are then
/// repeated.
std::map<int, LiveRange> live_ranges(const ReplayPlan& plan, std::size_t outputs,
                                     const DeviceProfile& device) {
  const Steps& steps = plan.steps;
  const auto end = static_cast<int>(plan.replayed_steps.size());
  std::map<int, LiveRange> ranges;
  const auto use = [&](int buffer, int step) -> LiveRange& {
    const bool is_given = steps.buffers[buffer].origin == Buffer::Origin::Given;
    const LiveRange first_use{TextureSpec::of(steps.buffers[buffer].layout), is_given ? -1 : step};
    LiveRange& range = ranges.try_emplace(buffer, first_use).first->second;
    range.last_step = is_given && !plan.states.empty() ? end : step;
    return range;
  };
  for (int position = 0; position < end; ++position) {
    const Step& step = steps.steps[plan.replayed_steps[position]];
    for (const int buffer : steps.buffers_of(step)) use(buffer, position);
    for (const int output : step.outputs) {
      if (step.pass.schedule.stage == glsl::ShaderStage::Compute) break;
      if (device.rules().renders_in_tiles) ranges.at(output).slack = tiled_target_slack;
      // WebGL and Direct3D want the attachments of a framebuffer to have one size.
      if (step.outputs.size() > 1) ranges.at(output).slack = 1;
    }
    // The outputs of one pass are folded alike. What is folded depends on sizes, and changes shaders.
    if (step.outputs.size() != 1 || device.choices.shares_programs) continue;
    const TextureLayout& layout = step.pass.outputs.front();
    if (layout.size.layers == layout.planes.elements())
      ranges.at(step.outputs.front()).foldable_texels = layout.grid().elements();
  }
  last_through_loops(plan, ranges);
  // A result's texture can be lent.
  for (const int result : std::span(steps.results).first(outputs))
    use(steps.buffers[result].base, end).slack = 1;
  return ranges;
}

int add_slot(ReplayPlan& plan, const std::optional<TextureSpec>& spec) {
  plan.slots.push_back(spec);
  if (spec) plan.memory.working_bytes += spec->bytes();
  return static_cast<int>(plan.slots.size()) - 1;
}

/// Returns the buffers that only fit their slots once they are folded, each with its width.
std::map<int, std::int64_t> assign_textures(ReplayPlan& plan, std::size_t outputs,
                                            const DeviceProfile& device) {
  const std::vector<Buffer>& buffers = plan.steps.buffers;
  plan.slot_of.assign(buffers.size(), no_slot);
  std::map<int, LiveRange> all = live_ranges(plan, outputs, device);
  for (StateBuffers& state : plan.states) {
    const TextureSpec spec = TextureSpec::of(buffers[state.next].layout);
    state.first_slot = add_slot(plan, spec);
    add_slot(plan, spec);
    plan.memory.live_bytes += 2 * spec.bytes();
    all.erase(state.next);
    if (state.present) all.erase(*state.present);
    all.try_emplace(buffers[state.initial].base);
  }

  for (const Loop& loop : plan.steps.loops) {
    for (const auto& [present, next] : loop.variables) {
      if (!buffers[present].varies) continue;
      for (const int buffer : {present, next}) {
        plan.slot_of[buffer] = add_slot(plan, TextureSpec::of(buffers[buffer].layout));
        plan.memory.live_bytes += buffers[buffer].layout.bytes();
        all.erase(buffer);
      }
    }
  }

  std::vector<int> temporaries;
  std::vector<LiveRange> ranges;
  for (const auto& [buffer, range] : all) {
    if (buffers[buffer].varies) {
      temporaries.push_back(buffer);
      ranges.push_back(range);
    } else {
      plan.constants.push_back(buffer);
      plan.slot_of[buffer] = add_slot(plan, std::nullopt);
      plan.memory.constant_bytes += buffers[buffer].layout.bytes();
    }
  }
  const SlotAssignment assignment = assign_slots(ranges);
  for (std::size_t i = 0; i < temporaries.size(); ++i)
    plan.slot_of[temporaries[i]] = static_cast<int>(plan.slots.size()) + assignment.slot_of[i];
  for (const TextureSpec& spec : assignment.slots) add_slot(plan, spec);
  plan.memory.live_bytes += assignment.live_bytes;
  std::map<int, std::int64_t> widths;
  for (const auto& [range, width] : assignment.widths) widths[temporaries[range]] = width;
  return widths;
}

/// A plan whose steps do not know yet which of their outputs are folded.
struct Draft {
  ReplayPlan plan;
  Economy economy;

  [[nodiscard]] std::uint64_t bytes() const { return plan.memory.working_bytes; }
  [[nodiscard]] bool is_compact() const { return detail::is_compact(bytes(), plan.memory.live_bytes); }
  [[nodiscard]] bool has_planes() const {
    return std::ranges::any_of(plan.steps.buffers,
                               [](const Buffer& buffer) { return buffer.layout.planes.elements() > 1; });
  }
};

}  // namespace

ReplayPlan plan_replay(const KernelGraph& graph, const ReplayRequest& request, const DeviceProfile& device,
                       const VariantTable& variants) {
  const std::vector<Group> groups = fuse(graph, device);
  const auto draft_with = [&](Planes planes) {
    Draft draft{{plan_steps(graph, groups, device, variants, {planes})}, {planes}};
    find_states(draft.plan, request);
    sort_steps(draft.plan);
    draft.economy.widths = assign_textures(draft.plan, request.outputs, device);
    return draft;
  };

  // Temporaries with planes are array textures, and cannot take turns with those that have none. If the
  // mixture wastes memory, all get planes, and failing that none, which is the slowest.
  Draft best = draft_with(Planes::WhereFaster);
  for (const Planes planes : {Planes::Everywhere, Planes::Nowhere}) {
    if (best.is_compact() || !best.has_planes() || device.choices.shares_programs) break;
    const bool may_keep_planes =
        device.choices.favours_planes && best.bytes() <= 2 * best.plan.memory.live_bytes;
    if (planes == Planes::Nowhere && may_keep_planes) break;
    Draft other = draft_with(planes);
    if (other.is_compact() || other.bytes() < best.bytes()) best = std::move(other);
  }
  // Folding changes shaders, but no step's buffers.
  if (!best.economy.widths.empty())
    best.plan.steps = plan_steps(graph, groups, device, variants, best.economy);
  return std::move(best.plan);
}

}  // namespace tessera::detail
