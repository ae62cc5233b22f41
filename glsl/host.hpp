#pragma once

#include <vector>

#include <tessera/array.hpp>

#include "glsl/kernel.hpp"

namespace tessera::glsl {

/// One element of a real array, as a constant.
Value element_of(const Array& array, std::size_t index);
/// Converts a constant, and narrows it to the array's dtype.
void set_element(Array& array, std::size_t index, const Value& constant);

/// Runs a kernel on the CPU, by handing it constants. Returns one array for each of `dtypes`.
std::vector<Array> run_on_host(const Kernel& kernel, const std::vector<const Array*>& inputs,
                               const Shape& shape, const std::vector<DType>& dtypes);

}  // namespace tessera::glsl
