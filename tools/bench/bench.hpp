#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tessera/engine.hpp>

namespace tessera::bench {

/// The flags of `tessera bench`.
struct BenchOptions {
  std::vector<std::string> only;    ///< --only A,B: cases by name, from any set.
  bool json = false;                ///< --json
  bool list = false;                ///< --list: names the cases and runs none.
  bool plans = false;               ///< --plans: prints the cases' plans and runs none.
  bool large = false;               ///< --large: the set for large GPUs, in place of the peers' set.
  int scale = 1;                    ///< --scale N: about N times the work in each case.
  std::string model;                ///< --model FILE: times this ONNX model in place of a set.
  std::vector<std::string> inputs;  ///< --input NAME=1x3x224x224: the model's input shapes.
  std::string portrait_model;       ///< --portrait-model FILE: sinet_portrait, for the case background_blur.
};

/// Runs the cases and prints their times. Returns the exit status: 1 if a result was wrong or a case failed.
/// Throws `Error` for options that make no sense.
int run_bench(const Engine& engine, const BenchOptions& options);

/// A case that is one plan, for tuning. Its arguments are on the GPU.
struct PlanCase {
  std::string name;
  std::function<Plan()> compile;
  std::vector<Argument> arguments;
};

/// Visits those of the chosen cases that are a plan on tensors. Nothing is timed or checked.
void for_each_plan(const Engine& engine, const BenchOptions& options,
                   const std::function<void(const PlanCase&)>& visit);

/// Visits the chosen cases' plans, which are deferred. Makes no GL call.
void for_each_deferred_plan(const Engine& engine, const BenchOptions& options,
                            const std::function<void(const std::string& name, const Plan&)>& visit);

}  // namespace tessera::bench
