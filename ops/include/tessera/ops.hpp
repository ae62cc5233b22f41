#pragma once

// Every op. Ops check their arguments and make no GL call; see `Tensor` for the thread rules.

#include <tessera/engine.hpp>
