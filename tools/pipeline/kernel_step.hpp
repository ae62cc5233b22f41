#pragma once

#include <map>
#include <memory>
#include <string>

#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// One `--set`.
struct KernelSetting {
  std::string value;
  bool used = false;
};
using KernelSettings = std::map<std::string, KernelSetting>;

/// The kernel's first input is the step's. `settings` give its uniforms numbers and its other inputs files,
/// and those that it takes are marked as used.
std::unique_ptr<Step> make_kernel_step(const Engine& engine, const std::string& path,
                                       KernelSettings& settings);

}  // namespace tessera::pipeline
