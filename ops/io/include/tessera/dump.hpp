#pragma once

/// @file
/// Saves a plan's run for the viewer. Link tessera-io.

#include <string>
#include <vector>

#include <tessera/plan.hpp>

namespace tessera::io {

/// Runs one step of `plan`, as `Plan::run` does, and records it in `folder`. The record has the inputs, and
/// the result, GLSL and time of every pass. `tessera-view FOLDER` opens it on any machine, in this release
/// and in later ones.
///
/// The folder must be new or empty; otherwise this throws `Io` before the step runs. A dump that fails leaves
/// no file. Has the thread rules of `Plan::run`. Calls GL, and blocks on the GPU and on the file system.
TESSERA_API void dump(const std::string& folder, const Plan& plan,
                      const std::vector<Argument>& arguments = {}, const std::vector<Target>& targets = {});

}  // namespace tessera::io
