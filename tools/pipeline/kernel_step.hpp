#pragma once

#include <map>
#include <memory>
#include <string>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// One `--set`.
struct KernelSetting {
  std::string value;
  std::string folder;  ///< As in `Assignment`.
  bool used = false;
};
using KernelSettings = std::map<std::string, KernelSetting>;

/// Throws `UsageError` for a name that comes twice.
KernelSettings settings_of(const std::vector<Assignment>& assignments);
/// Throws `UsageError` for one that no kernel took. `who` starts the reason, as in "no kernel has a".
void refuse_unused(const KernelSettings& settings, std::string_view who);

/// The kernel's first input is the step's. The settings give its uniforms numbers and its other inputs files.
/// It must take all its `own`, which come before the `shared` ones, and marks those that it takes of these.
std::unique_ptr<Step> make_kernel_step(const Engine& engine, const std::string& path, KernelSettings own,
                                       KernelSettings& shared, bool is_live = false);

}  // namespace tessera::pipeline
