#pragma once

// Plans what is pending and runs it once.

#include <vector>

#include "engine/plan/lowering.hpp"
#include "engine/run/core.hpp"

namespace tessera::detail {

/// Checks that all of a request belongs to this engine, finds what is shared, and lowers it.
LoweredGraph lower_for(const Core& core, const Request& request, const DeviceProfile& device);

/// Puts tensors in textures, and returns those. Their faults are computed with them.
std::vector<Storage> evaluate(Core& core, const std::vector<Wanted>& wanted);
/// The same for tensors of any kind, without the answer.
void evaluate_tensors(Core& core, const std::vector<Tensor>& tensors);
/// A texture of this tensor that the device can read back.
Storage readable_storage(Core& core, const NodePtr& node, const ReadOptions& options);

NodePtr snapshot(Core& core, const NodePtr& image_input, const TextureView& texture);

}  // namespace tessera::detail
