#pragma once

#include <vector>

#include "engine/plan/loops.hpp"
#include "engine/plan/lowering.hpp"
#include "engine/run/runner.hpp"

namespace tessera::detail {

/// Runs steps once, with textures taken from the pool as they are needed and given back after their last use.
/// This is all of an `eval`, and the part of a plan that does not vary. Members are called inside
/// `Core::call`.
class OneOffRun {
 public:
  /// Runs the steps that `chosen` lists. The buffers in `held` keep their textures to the end, and are
  /// uploaded or looked up even if no step uses them. Throws if the textures would pass the memory budget.
  OneOffRun(Gpu& gpu, const LoweredGraph& lowered, const Steps& steps, std::vector<int> chosen,
            const std::vector<int>& held);
  OneOffRun(const OneOffRun&) = delete;
  OneOffRun& operator=(const OneOffRun&) = delete;
  ~OneOffRun() = default;

  /// Uploads one more of the held buffers, as is best done while programs compile. Returns false if there was
  /// none.
  bool upload_ahead(Gpu& gpu);
  /// Runs the next step. `programs` has those of all the steps. Returns false if there was none.
  bool advance(Gpu& gpu, const std::vector<StepPrograms>& programs, Frame frame = {});
  /// Runs the rest, and hands the kept buffers to their nodes.
  void complete(Gpu& gpu, const std::vector<StepPrograms>& programs, const Frame& frame = {});
  /// Of a held buffer, afterwards.
  [[nodiscard]] Storage storage(int buffer) const;

 private:
  void provide(Gpu& gpu, int buffer);

  const LoweredGraph& lowered_;
  const Steps& steps_;
  std::vector<int> chosen_;
  Cursor cursor_;
  /// Buffers with the last position in `chosen_` that needs each, the earliest at the end.
  std::vector<std::pair<std::size_t, int>> by_last_use_;
  std::vector<int> held_;
  std::size_t held_visited_ = 0;
  std::vector<std::shared_ptr<Texture>> textures_;
};

}  // namespace tessera::detail
