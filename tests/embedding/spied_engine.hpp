#pragma once

#include <functional>

#include "tests/embedding/host.hpp"  // IWYU pragma: export
#include "tests/embedding/spy.hpp"   // IWYU pragma: export
#include "tests/support/engines.hpp"

namespace tessera::testing {

/// An engine on the current `Host`, whose GL calls the `Spy` sees.
inline Engine attach_through_spy(const EngineOptions& options = engine_options()) {
  return Engine::attach({std::bind_front(Spy::load, Host::load_any), Host::current_context}, options);
}

}  // namespace tessera::testing
