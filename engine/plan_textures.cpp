#include "engine/plan_textures.hpp"

#include <algorithm>
#include <map>

#include "engine/slots.hpp"

namespace tessera::detail {
namespace {

constexpr int no_slot = -1;

/// By buffer. Inputs arrive before step 0, and last throughout if the steps are repeated.
std::map<int, Tenant> lifetimes(const Steps& steps, const std::vector<int>& replayed,
                                const std::vector<int>& results, bool is_repeated) {
  const auto end = static_cast<int>(replayed.size());
  std::map<int, Tenant> tenants;
  const auto use = [&](int buffer, int step) -> Tenant& {
    const bool is_given = steps.buffers[buffer].origin == Buffer::Origin::Given;
    Tenant& tenant =
        tenants
            .try_emplace(buffer, Tenant{TextureSpec::of(steps.buffers[buffer].layout), is_given ? -1 : step})
            .first->second;
    tenant.last_step = is_given && is_repeated ? end : step;
    return tenant;
  };
  for (int position = 0; position < end; ++position) {
    const Step& step = steps.steps[replayed[position]];
    for (const int buffer : steps.buffers_of(step)) use(buffer, position);
    // The outputs of one pass have one size.
    if (step.outputs.size() != 1) continue;
    const TextureLayout& layout = step.pass.outputs.front();
    if (layout.size.layers == layout.planes.elements())
      tenants.at(step.outputs.front()).foldable_texels = layout.grid().elements();
  }
  for (const int result : results) use(steps.buffers[result].base, end).needs_exact_size = true;
  return tenants;
}

}  // namespace

PlanTextures::PlanTextures(const Steps& steps, const std::vector<int>& replayed,
                           const std::vector<int>& results, const std::vector<StateBuffers>& states)
    : slot_of_(steps.buffers.size(), no_slot), bound_inputs_(steps.buffers.size()) {
  for (const Buffer& buffer : steps.buffers) base_of_.push_back(buffer.base);
  std::map<int, Tenant> lives = lifetimes(steps, replayed, results, !states.empty());
  for (const StateBuffers& buffers : states) {
    const TextureSpec spec = TextureSpec::of(steps.buffers[buffers.next].layout);
    states_.push_back({buffers, add_slot(spec)});
    add_slot(spec);
    memory_.live_bytes += 2 * spec.bytes();
    lives.erase(buffers.next);
    if (buffers.present) lives.erase(*buffers.present);
    lives.try_emplace(base_of_[buffers.initial]);
  }

  std::vector<int> shared;
  std::vector<Tenant> tenants;
  for (const auto& [buffer, tenant] : lives) {
    if (steps.buffers[buffer].varies) {
      shared.push_back(buffer);
      tenants.push_back(tenant);
    } else {
      constants_.push_back(buffer);
      slot_of_[buffer] = add_slot(std::nullopt);
      memory_.constant_bytes += steps.buffers[buffer].layout.bytes();
    }
  }
  const SlotAssignment assignment = assign_slots(tenants);
  for (std::size_t i = 0; i < shared.size(); ++i)
    slot_of_[shared[i]] = static_cast<int>(slots_.size()) + assignment.slot_of[i];
  for (const TextureSpec& spec : assignment.slots) add_slot(spec);
  for (const auto& [tenant, width] : assignment.widths) widths_[shared[tenant]] = width;
  memory_.live_bytes += assignment.live_bytes;
  reset_states();
}

int PlanTextures::add_slot(const std::optional<TextureSpec>& spec) {
  slots_.emplace_back();
  specs_.push_back(spec);
  if (spec) memory_.working_bytes += spec->bytes();
  return static_cast<int>(slots_.size()) - 1;
}

void PlanTextures::set_constant(int buffer, std::shared_ptr<Texture> texture) {
  slots_[slot_of_[buffer]] = std::move(texture);
}

void PlanTextures::allocate(Gpu& gpu) {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (const auto& spec = specs_[slot]; spec && !slots_[slot]) slots_[slot] = gpu.pool.acquire(*spec);
  }
}

const std::shared_ptr<Texture>& PlanTextures::texture(int buffer) const {
  const int base = base_of_[buffer];
  return bound_inputs_[base] ? bound_inputs_[base] : slots_[slot_of_[base]];
}

const Texture& PlanTextures::writable(Gpu& gpu, int buffer) {
  std::shared_ptr<Texture>& slot = slots_[slot_of_[buffer]];
  if (slot.use_count() > 1) slot = gpu.pool.acquire(slot->spec);
  return *slot;
}

void PlanTextures::bind_input(int buffer, std::shared_ptr<Texture> texture) {
  bound_inputs_[buffer] = std::move(texture);
  bound_buffers_.push_back(buffer);
}

void PlanTextures::forget_inputs() {
  for (const int buffer : bound_buffers_) bound_inputs_[buffer].reset();
  bound_buffers_.clear();
}

void PlanTextures::move_state(State& state, int slot) {
  state.slot = slot;
  if (state.buffers.present) slot_of_[*state.buffers.present] = slot;
  slot_of_[state.buffers.next] = slot == state.first_slot ? state.first_slot + 1 : state.first_slot;
}

void PlanTextures::advance_states() {
  for (State& state : states_) move_state(state, slot_of_[state.buffers.next]);
}

void PlanTextures::reset_states() {
  for (State& state : states_) move_state(state, slot_of_[base_of_[state.buffers.initial]]);
}

}  // namespace tessera::detail
