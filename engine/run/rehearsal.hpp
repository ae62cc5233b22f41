#pragma once

// Drivers finish compiling a program when it first draws, for the formats that it then meets. On llvmpipe
// that is most of the work. A rehearsal makes it happen while a plan is prepared, and not in the host's first
// frame.

#include "engine/run/runner.hpp"

namespace tessera::detail {

/// Runs one fragment or work group of a step, whose outputs then hold nothing of use. Textures of the
/// engine's stand in for the host's: for the sources that `graph` describes, and for a target. Called inside
/// `Core::call`.
void rehearse(Gpu& gpu, const KernelGraph& graph, Step step, const StepPrograms& programs, Frame frame);

}  // namespace tessera::detail
