#pragma once

// Moves values between the reference and an engine, and compares them. Uses no test framework.

#include <random>
#include <string>

#include <tessera/engine.hpp>

#include "tests/ops/reference/tensor.hpp"

namespace tessera::testing {

/// Uniform in low..high, and exact in `dtype`. With `fit_half`, floats are exact in float16 too.
reference::Tensor random_values(std::mt19937& random, const reference::Sizes& shape, DType dtype, double low,
                                double high, bool fit_half);

Array to_array(const reference::Tensor& values);
reference::Tensor from_array(const Array& array);

/// The values in a texture whose padding lanes and unused channels hold NaN, or large integers.
Tensor upload_poisoned(const Engine& engine, const reference::Tensor& values);

/// A float may be off by `absolute + relative * |expected|`. NaN, Inf and integers must be equal.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Empty if shape, dtype and values agree; else the first difference.
std::string difference(const Array& actual, const reference::Tensor& expected, Tolerance tolerance = {});

}  // namespace tessera::testing
