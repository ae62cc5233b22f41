#pragma once

#include <memory>
#include <vector>

#include <tessera/unstable/inspect.hpp>

#include "engine/planner.hpp"

namespace tessera::detail {

/// The buffers of a plan's state. The placeholder has none if no step reads it.
struct StateBuffers {
  std::optional<int> present;
  int next = 0;
  int initial = 0;
};

/// Which texture each buffer of a compiled plan is in.
///
/// A texture that a tensor still holds is never written: the plan takes another from the pool instead. That
/// is what keeps results, state and captured passes immutable without a copy.
class PlanTextures {
 public:
  /// Only works out the sizes. `replayed` lists the steps of a run, and `results` the buffers that outlast
  /// it.
  PlanTextures(const Steps& steps, const std::vector<int>& replayed, const std::vector<int>& results,
               const std::vector<StateBuffers>& states);

  /// The buffers that have to be planned again with another width, to lie in these textures.
  [[nodiscard]] const std::map<int, std::int64_t>& widths() const { return widths_; }
  /// The buffers that do not vary, but that runs use.
  [[nodiscard]] const std::vector<int>& constants() const { return constants_; }
  void set_constant(int buffer, std::shared_ptr<Texture> texture);
  void allocate(Gpu& gpu);
  [[nodiscard]] const unstable::PlanMemory& memory() const { return memory_; }

  [[nodiscard]] const std::shared_ptr<Texture>& texture(int buffer) const;
  const Texture& writable(Gpu& gpu, int buffer);
  /// Reads an input in the caller's texture, until `forget_inputs`.
  void bind_input(int buffer, std::shared_ptr<Texture> texture);
  void forget_inputs();

  [[nodiscard]] const std::shared_ptr<Texture>& state_texture(std::size_t state) const {
    return slots_[states_[state].slot];
  }
  /// What each state's last step wrote becomes its present value.
  void advance_states();
  void reset_states();

 private:
  struct State {
    StateBuffers buffers;
    int first_slot = 0;  ///< Of the two that it alternates between.
    int slot = 0;
  };

  int add_slot(const std::optional<TextureSpec>& spec);
  void move_state(State& state, int slot);

  std::vector<int> base_of_;
  std::vector<int> slot_of_;
  std::vector<std::shared_ptr<Texture>> slots_;
  std::vector<std::optional<TextureSpec>> specs_;  ///< Of the slots that the plan allocates.
  std::vector<std::shared_ptr<Texture>> bound_inputs_;
  std::vector<int> bound_buffers_;
  std::vector<int> constants_;
  std::map<int, std::int64_t> widths_;
  std::vector<State> states_;
  unstable::PlanMemory memory_;
};

}  // namespace tessera::detail
