#pragma once

#include <string_view>

#include "engine/gl/context.hpp"

namespace tessera::gl {

/// Refuses caps below what the engine can work with. Makes no GL call.
void require_workable(const Limits& caps);

/// Describes the current context under the caps in `options`, and refuses options that it cannot meet. Called
/// inside `Context::call`.
DeviceInfo describe_device(Context& context, const EngineOptions& options);

Features find_features(const Functions& gl);

bool is_software_renderer(std::string_view renderer);

}  // namespace tessera::gl
