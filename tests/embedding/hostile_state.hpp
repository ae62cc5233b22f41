#pragma once

#include <map>
#include <string>
#include <vector>

namespace tessera::testing {

/// Sets all the state that the current context has to values that would spoil the engine's work.
void set_hostile_state();

/// The current context's state by name. It knows nothing of how the engine saves any.
using StateSnapshot = std::map<std::string, std::vector<float>>;
StateSnapshot snapshot_state();

/// The names of all that differs.
std::string changes(const StateSnapshot& before, const StateSnapshot& after);

/// A linked program with a varying that transform feedback captures.
unsigned make_host_program();

}  // namespace tessera::testing
