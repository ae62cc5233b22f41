#pragma once

// Inputs for a model that is given none.

#include <tessera/model.hpp>

namespace tessera::pipeline {

/// Repeatable noise in -1..1, or ones for integers and bools. A free axis gets 1 if it is the first of
/// several, and otherwise 64.
Array made_up_values(const models::Port& port);

}  // namespace tessera::pipeline
