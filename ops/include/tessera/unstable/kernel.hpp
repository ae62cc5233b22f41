#pragma once

// What the tools ask about a user's kernel. Any thread; never blocks. May change in any release.

#include <cstddef>

#include <tessera/ops/kernel.hpp>

namespace tessera::unstable {

inline constexpr std::size_t max_kernel_bytes = std::size_t{1} << 20;

/// Whether each result follows from the inputs' elements at its own position, whatever that position and the
/// sizes are.
TESSERA_API bool is_pointwise(const CustomKernel& kernel);

}  // namespace tessera::unstable
