#pragma once

// Runs one step. All functions are called inside `Core::call`.

#include <functional>
#include <limits>
#include <vector>

#include "engine/plan/planner.hpp"
#include "engine/run/host_views.hpp"

namespace tessera::detail {

/// What a plan's texture or number input has in this run.
struct BoundArgument {
  int vertex = 0;
  CheckedSource source;  ///< Numbers have words alone.
};

/// What steps refer to.
struct Frame {
  std::function<const Texture&(int buffer)> texture_of;
  std::vector<BoundArgument> arguments;
  std::vector<CheckedTarget> targets;
  std::span<const std::int32_t> turns;  ///< By loop.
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

/// Makes the framebuffers that `execute` will bind.
void make_framebuffers(Gpu& gpu, const Step& step, const Frame& frame);

/// The operations that a call may start. It always starts one slice.
struct Allowance {
  double left = std::numeric_limits<double>::infinity();
  bool is_unused = true;
};

/// Runs a step from its slice `slice` on, and counts that up. Tells whether the allowance reached to the end.
bool execute(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame,
             std::int64_t& slice, Allowance& allowance);
/// Runs all of a step.
void execute(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame);

/// Waits for a bool of one element.
bool read_condition(Gpu& gpu, const Storage& condition);

/// Sends what has been started to the GPU.
void flush(Gpu& gpu);

}  // namespace tessera::detail
