#pragma once

// What `tessera selftest` computes.

#include <functional>
#include <string>
#include <vector>

#include <tessera/engine.hpp>

namespace tessera::cli {

struct SelfCheck {
  std::string name;
  std::vector<Array> inputs;
  std::function<Tensor(const std::vector<Tensor>&)> compute;
  /// The right values. Without them, it must agree with the same ops on the CPU.
  std::vector<double> expected;
  bool needs_float32 = false;
};

struct SelfCheckGroup {
  std::string name;
  std::vector<SelfCheck> checks;
};

/// Their shapes are the smallest for which each op offers all of its variants.
std::vector<SelfCheckGroup> self_checks();

}  // namespace tessera::cli
