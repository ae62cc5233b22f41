#pragma once

/// @file
/// What the tools ask about a custom kernel. Any thread; never blocks. May change in any release.

#include <cstddef>

#include <tessera/ops/kernel.hpp>

namespace tessera::unstable {

inline constexpr std::size_t max_kernel_bytes = std::size_t{1} << 20;

/// Whether each result depends only on the inputs' elements at its own position, and not on that position or
/// on any size.
TESSERA_API bool is_pointwise(const CustomKernel& kernel);

}  // namespace tessera::unstable
