#pragma once

// At float16 precision, the 1e-12 in x / max(norm, 1e-12) would be stored as 0, and its reciprocal as Inf. So
// a number that a half cannot hold is called delicate, and so is what is made of it, until it has been
// applied to a larger tensor. Delicate tensors are stored in float32 or, on a device that cannot, not stored
// at all.

#include <cstdint>

#include "engine/node.hpp"

namespace tessera::detail {

struct HalfStorage {
  bool are_stored = false;        ///< For float32 tensors.
  bool are_all_there_is = false;  ///< The device has no float32 targets.
  std::int64_t host_threshold = 0;
};

/// Whether a tensor that has its values already is delicate.
bool is_delicate_leaf(const Node& leaf, const HalfStorage& halves);

/// Whether a pending tensor is delicate, given that this input of it is.
bool inherits_delicacy(const Node& pending, const Node& input);

}  // namespace tessera::detail
