#pragma once

// Runs one step. All functions are called inside `Core::call`.

#include <functional>
#include <vector>

#include "engine/host_views.hpp"
#include "engine/planner.hpp"

namespace tessera::detail {

/// What a plan's texture or number input has in this run.
struct BoundArgument {
  const Node* placeholder = nullptr;
  GLuint texture = 0;
  std::vector<std::int32_t> words;
};

/// What steps refer to.
struct Frame {
  std::function<const Texture&(int buffer)> texture_of;
  std::vector<BoundArgument> arguments;
  std::vector<CheckedTarget> targets;
};

/// Starts to compile the programs of a step.
void request_programs(Gpu& gpu, Step& step);
bool programs_are_ready(Gpu& gpu, const Step& step);
/// Waits for them.
void finish_programs(Gpu& gpu, const Step& step);

void execute(Gpu& gpu, const Step& step, const Frame& frame);

}  // namespace tessera::detail
