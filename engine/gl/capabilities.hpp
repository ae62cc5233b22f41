#pragma once

// What a context offers, and the only place that reads anything into its driver's names.

#include <string_view>

#include "engine/gl/context.hpp"

namespace tessera::gl {

/// Refuses caps below what the engine can work with. Makes no GL call.
void require_workable(const Limits& caps);

/// Describes the current context under the caps in `options`, and refuses options that it cannot meet. Called
/// inside `Context::call`.
DeviceInfo describe_device(Context& context, const EngineOptions& options);

DeviceProfile profile_of(const Functions& gl, const DeviceInfo& device, const EngineOptions& options);

DeviceClass class_of(std::string_view vendor, std::string_view renderer);
bool is_software_renderer(std::string_view renderer);

}  // namespace tessera::gl
