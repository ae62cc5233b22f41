#pragma once

// Runs one step. All functions are called inside `Core::call`.

#include <functional>
#include <vector>

#include "engine/plan/planner.hpp"
#include "engine/run/host_views.hpp"

namespace tessera::detail {

/// What a plan's texture or number input has in this run.
struct BoundArgument {
  int vertex = 0;
  GLuint texture = 0;
  std::vector<std::int32_t> words;
};

/// What steps refer to.
struct Frame {
  std::function<const Texture&(int buffer)> texture_of;
  std::vector<BoundArgument> arguments;
  std::vector<CheckedTarget> targets;
};

struct StepPrograms {
  ShaderProgram usual;
  ShaderProgram compute;  ///< For a step that `wants_compute`.
};

/// Starts to compile them.
StepPrograms request_programs(Gpu& gpu, const Step& step);
bool are_ready(Gpu& gpu, const StepPrograms& programs);
/// Waits for them.
void finish(Gpu& gpu, const StepPrograms& programs);

void execute(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame);

}  // namespace tessera::detail
