#pragma once

/// @file
/// Helpers for arrays in host memory. May change in any release.

#include <tessera/array.hpp>

namespace tessera::unstable {

/// Keeps the first `length` positions along an axis. The axis must not be negative, and must have at least
/// that many positions.
TESSERA_API Array trimmed(Array values, int axis, std::int64_t length);

}  // namespace tessera::unstable
