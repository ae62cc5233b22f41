#pragma once

#include "ops/custom/lowering.hpp"

namespace tessera::ops {

/// Checks the declarations and the text.
UserKernel checked_kernel(KernelDefinition definition);

/// Throws unless these numbers suit the uniform.
void check_numbers(std::string_view op, const KernelUniform& uniform, const std::vector<float>& numbers);

}  // namespace tessera::ops
