#pragma once

// Which work lies in which loop, and the order in which a plan's steps run.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/plan/planner.hpp"

namespace tessera::detail {

/// Works out each vertex's `loop` and `varies`, and each loop's `parent`. A loop varies as a whole. Throws if
/// a result depends on a tensor that only has a value inside a loop.
void nest_loops(KernelGraph& graph);
[[noreturn]] void refuse_loop_tensor();

/// Reorders the steps so that those of each loop are together, and sets the loops' `step_count`.
void gather_loops(Steps& steps);

/// The turns of a step in one run. A conditional loop counts for one.
std::int64_t turns_of(const Steps& steps, const Step& step);

/// The last position in `order` at which each of its steps may still be followed by another turn of its own.
std::vector<std::size_t> repeated_until(const Steps& steps, const std::vector<int>& order);

/// Walks through a list of steps, round their loops.
class Cursor {
 public:
  struct Effects {
    std::function<bool(int buffer)> is_true;  ///< Waits for a condition.
    std::function<void(int buffer, int other)> swap_textures;
  };

  /// `order` has all of a loop's steps, or none. Both must outlive the cursor.
  Cursor(const Steps& steps, std::span<const int> order)
      : steps_(&steps), order_(order), turns_(steps.loops.size()) {}

  /// Goes on to a step that is to run, unless it is at one, and tells whether there is any.
  bool settle(const Effects& effects);
  void leave_step() { ++position_; }

  [[nodiscard]] std::size_t position() const { return position_; }
  /// By loop.
  [[nodiscard]] std::span<const std::int32_t> turns() const { return turns_; }

 private:
  [[nodiscard]] bool takes_turn(int loop, const Effects& effects) const;

  struct Open {
    int loop = no_loop;
    std::size_t start = 0;
  };

  const Steps* steps_;
  std::span<const int> order_;
  std::size_t position_ = 0;
  std::vector<Open> open_;  ///< Outermost first.
  std::vector<std::int32_t> turns_;
};

}  // namespace tessera::detail
