#pragma once

// Plans what is pending and runs it once.

#include <vector>

#include "engine/planner.hpp"

namespace tessera::detail {

/// Puts tensors in textures, and returns those. Their faults are computed with them.
std::vector<Storage> evaluate(Core& core, const std::vector<Wanted>& wanted);
/// The same for tensors of any kind, without the answer.
void evaluate_tensors(Core& core, const std::vector<Tensor>& tensors);
/// A texture of this tensor that the device can read back.
Storage readable_storage(Core& core, const NodePtr& node, const ReadOptions& options);

void draw(const DrawRequest& drawing, const Target& target);
NodePtr snapshot(Core& core, const NodePtr& image_input, const TextureView& texture);

/// See `Tensor::eval_on_host`.
NodePtr evaluate_on_host(const NodePtr& node);

}  // namespace tessera::detail
