#pragma once

// A plan's run, saved for the viewer. Link tessera-io.

#include <string>
#include <vector>

#include <tessera/plan.hpp>

namespace tessera::io {

/// Runs one step of `plan`, as `Plan::run` does, and writes its inputs and every pass's result, GLSL and time
/// to `folder`. `tessera-view FOLDER` opens that on any machine, in this release and in later ones.
///
/// The folder is made if need be. One that holds anything is refused with `Io` before the step runs, and a
/// dump that fails leaves no file. Has the thread rules of `Plan::run`; calls GL, and blocks on the GPU and
/// on the file system.
TESSERA_API void dump(const std::string& folder, const Plan& plan,
                      const std::vector<Argument>& arguments = {}, const std::vector<Target>& targets = {});

}  // namespace tessera::io
