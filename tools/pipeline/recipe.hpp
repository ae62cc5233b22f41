#pragma once

// The flags that ask for steps.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/model_options.hpp"

namespace tessera::pipeline {

struct StepRequest {
  enum class Kind { Op, Kernel, Model, As, From };
  Kind kind = Kind::Op;
  std::string argument;  ///< "NAME=ARGS" for an op, a path for a kernel or a model, and otherwise names.
  ModelOptions model;
  std::vector<Assignment> settings;  ///< From each `--set` that follows a kernel.
  std::string folder;                ///< Where the relative paths in an op's arguments start.
};

/// What the step flags ask for. A plain value that has read none of the steps' files.
struct Recipe {
  std::vector<StepRequest> steps;
  ModelOptions model_defaults;
  /// From each `--set` before the first kernel, for all that have its name.
  std::vector<Assignment> settings;
  std::int64_t repeat = 1;
  bool check_finite = false;
  /// Each flag that changes the results, with its value, as it was typed.
  std::vector<std::string> words;
  std::set<std::string> model_flags_used;
  /// Numbers that a host changes from run to run. Each is the operand @NAME, and any kernel's uniform of that
  /// name.
  std::vector<std::string> controls;
  /// Uniforms and normalisations become inputs of the plan, which `Graph::controls` gives their numbers.
  bool is_live = false;
  std::vector<std::string> files;  ///< Those of `--recipe`.
  std::string folder;              ///< Of the one that is being read.
};

/// The flags write into `recipe`, which must outlive them.
std::vector<FlagGroup> step_flags(Recipe& recipe);

/// The flags that ask for the recipe's steps as they are now, with no `--recipe` among them. `paths` are the
/// files and folders that the steps read.
std::vector<FlagUse> uses_for(const Recipe& recipe, const std::vector<std::string>& paths);

/// A first model may be given all its inputs by name. This takes the first of them away, to be the INPUT.
std::optional<std::string> take_model_input(Recipe& recipe);

/// Each word of the steps that could name a file, whether or not it does. Reads no file.
std::vector<std::string> possible_files(const Recipe& recipe);

}  // namespace tessera::pipeline
