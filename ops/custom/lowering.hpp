#pragma once

#include <cstdint>
#include <vector>

#include "glsl/kernel.hpp"
#include "ops/custom/source.hpp"

namespace tessera::ops {

struct UserKernel {
  KernelDefinition definition;
  KernelSource source;
  /// Of all that reaches a shader. The same in every process, so that programs on disk are found again.
  std::uint64_t hash = 0;
};

/// Where one component of a uniform lies: in which of the graph node's inputs, and at which row-major
/// position.
struct UniformSlot {
  int input = 0;
  int position = 0;
};

/// Stands among the outputs of a kernel that counts its steps for a bool: whether an element's loops were cut
/// short. Its float outputs are then NaN.
inline constexpr int overrun_output = -1;

/// `shape` without the last axis, if vectors of this size take that up.
Shape without_vectors(const Shape& shape, int size);

/// Runs a user's `main` for `elements` of `outputs`, which all have vectors of this `size`. Gives all values
/// of the first of them, and then of the next. The node's inputs start with the kernel's own, and `slots`
/// covers the uniforms in their order.
glsl::Values run_user_kernel(glsl::Invocation& in, const UserKernel& kernel,
                             const std::vector<UniformSlot>& slots, const std::vector<glsl::Index>& elements,
                             const std::vector<int>& outputs, int size);

}  // namespace tessera::ops
