#pragma once

#include <string>

#include "tools/viewer/live_run.hpp"

namespace tessera::viewer {

/// The shell command that gives an entry of a run, with the controls as the request has them. That is
/// `tessera run` for a result, or for the input with a detector's boxes, and otherwise `tessera-view`. `feed`
/// is null for a dump. `difference` asks for the entry's difference from the request's reference, if it names
/// one.
std::string command_for(const Request& request, const Feed* feed, const Run& run, std::size_t index,
                        bool difference);

}  // namespace tessera::viewer
