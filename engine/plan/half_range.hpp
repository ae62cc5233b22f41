#pragma once

// At float16 precision, the 1e-12 in x / max(norm, 1e-12) would be stored as 0, and its reciprocal as Inf. So
// a number that a half cannot hold is called delicate, and so is what is made of it, until it has been
// applied to a larger tensor. Delicate tensors are stored in float32 or, on a device that cannot, not stored
// at all.

#include "engine/plan/kernel_graph.hpp"

namespace tessera::detail {

/// `vertices` has its inputs, which are decided already.
bool is_delicate(const Vertex& vertex, const std::vector<Vertex>& vertices, const Choices& choices);

/// Makes delicate what kernels read as coordinates, since a half cannot tell the pixels of a picture apart.
void keep_coordinates_exact(std::vector<Vertex>& vertices);

}  // namespace tessera::detail
