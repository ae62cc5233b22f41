#pragma once

// Devices that are not there, and the rules that their plans must keep.

#include <string>
#include <vector>

#include <tessera/engine.hpp>

namespace tessera::testing {

/// Only its class holds back the plans of a device that has these.
inline constexpr Limits generous_limits{.texture_size = 16384,
                                        .array_layers = 2048,
                                        .texture_units = 32,
                                        .draw_buffers = 8,
                                        .uniform_vectors = 1024,
                                        .group_invocations = 1024,
                                        .shared_memory_bytes = 48 * 1024,
                                        .image_units = 8};

struct TiledGpu {
  Engine engine;  ///< With no context.
  std::string description;
  bool has_shared_memory = false;
};

/// With shared memory and without, with compute shaders and without, and at both precisions.
std::vector<TiledGpu> tiled_gpus();

/// A line for each way in which a pass breaks the tiled class's rules in docs/devices.md.
std::string broken_tiled_rules(const Plan& plan, bool has_shared_memory);

}  // namespace tessera::testing
