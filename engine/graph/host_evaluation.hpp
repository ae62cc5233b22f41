#pragma once

// Computes ops on the CPU.

#include "engine/graph/node.hpp"

namespace tessera::detail {

/// The results of a kernel whose inputs all have their values on the host.
graph::Tensors run_on_host(const std::shared_ptr<Owner>& owner, const glsl::Kernel& kernel,
                           const graph::Signature& signature);

/// See `Tensor::eval_on_host`.
NodePtr evaluate_on_host(const NodePtr& node);

}  // namespace tessera::detail
