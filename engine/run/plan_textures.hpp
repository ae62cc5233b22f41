#pragma once

#include <memory>
#include <vector>

#include "engine/plan/replay_plan.hpp"
#include "engine/run/core.hpp"

namespace tessera::detail {

/// The textures in the slots of a compiled plan.
///
/// A texture that a tensor still holds is never written: the plan takes another from the pool instead. That
/// is what keeps results, state and captured passes immutable without a copy.
class PlanTextures {
 public:
  /// Allocates nothing yet. `plan` must outlive it.
  explicit PlanTextures(const ReplayPlan& plan);

  void set_constant(int buffer, std::shared_ptr<Texture> texture);
  void allocate(Gpu& gpu);

  [[nodiscard]] const std::shared_ptr<Texture>& texture(int buffer) const;
  const Texture& writable(Gpu& gpu, int buffer);
  /// Reads an input in the caller's texture, until `forget_inputs`.
  void bind_input(int buffer, std::shared_ptr<Texture> texture);
  void forget_inputs();

  [[nodiscard]] const std::shared_ptr<Texture>& state_texture(std::size_t state) const {
    return slots_[state_slots_[state]];
  }
  void swap_textures(int buffer, int other) { std::swap(slot_of_[buffer], slot_of_[other]); }
  /// What each state's last step wrote becomes its present value.
  void advance_states();
  void reset_states();
  void set_state(std::size_t state, std::shared_ptr<Texture> texture);

 private:
  void move_state(std::size_t state, int slot);

  const ReplayPlan& plan_;
  std::vector<int> slot_of_;      ///< The plan's, and those that states are in now.
  std::vector<int> state_slots_;  ///< Of their present values.
  std::vector<std::shared_ptr<Texture>> slots_;
  std::vector<std::shared_ptr<Texture>> bound_inputs_;
  std::vector<int> bound_buffers_;
};

}  // namespace tessera::detail
