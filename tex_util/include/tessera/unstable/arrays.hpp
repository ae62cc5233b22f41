#pragma once

// May change in any release.

#include <tessera/array.hpp>

namespace tessera::unstable {

/// The first `length` positions along an axis, which counts from the front and has that many.
TESSERA_API Array trimmed(Array values, int axis, std::int64_t length);

}  // namespace tessera::unstable
