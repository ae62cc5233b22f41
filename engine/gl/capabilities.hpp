#pragma once

// What a context offers.

#include "engine/gl/context.hpp"

namespace tessera::gl {

/// Refuses caps below what the engine can work with. Makes no GL call.
void require_workable(const Limits& caps);

/// Describes the current context under the caps in `options`, and refuses options that it cannot meet. Called
/// inside `Context::call`.
DeviceInfo describe_device(Context& context, const EngineOptions& options);

DeviceProfile profile_of(const Functions& gl, const DeviceInfo& device, const EngineOptions& options);

}  // namespace tessera::gl
