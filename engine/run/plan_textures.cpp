#include "engine/run/plan_textures.hpp"

namespace tessera::detail {

PlanTextures::PlanTextures(const ReplayPlan& plan)
    : plan_(plan),
      slot_of_(plan.slot_of),
      state_slots_(plan.states.size()),
      slots_(plan.slots.size()),
      bound_inputs_(plan.steps.buffers.size()) {
  reset_states();
}

void PlanTextures::set_constant(int buffer, std::shared_ptr<Texture> texture) {
  slots_[slot_of_[buffer]] = std::move(texture);
}

void PlanTextures::allocate(Gpu& gpu) {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (const auto& spec = plan_.slots[slot]; spec && !slots_[slot]) slots_[slot] = gpu.pool.acquire(*spec);
  }
}

const std::shared_ptr<Texture>& PlanTextures::texture(int buffer) const {
  const int base = plan_.steps.buffers[buffer].base;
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

void PlanTextures::move_state(std::size_t state, int slot) {
  const StateBuffers& buffers = plan_.states[state];
  state_slots_[state] = slot;
  if (buffers.present) slot_of_[*buffers.present] = slot;
  slot_of_[buffers.next] = slot == buffers.first_slot ? buffers.first_slot + 1 : buffers.first_slot;
}

void PlanTextures::advance_states() {
  for (std::size_t state = 0; state < state_slots_.size(); ++state)
    move_state(state, slot_of_[plan_.states[state].next]);
}

void PlanTextures::set_state(std::size_t state, std::shared_ptr<Texture> texture) {
  const int slot = plan_.states[state].first_slot;
  slots_[slot] = std::move(texture);
  move_state(state, slot);
}

void PlanTextures::reset_states() {
  for (std::size_t state = 0; state < state_slots_.size(); ++state)
    move_state(state, slot_of_[plan_.steps.buffers[plan_.states[state].initial].base]);
}

}  // namespace tessera::detail
