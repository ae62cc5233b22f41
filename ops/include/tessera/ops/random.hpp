#pragma once

/// @file
/// Random numbers that follow from a seed. They are not for cryptography.
///
/// An element depends only on the seed, the stream and its row-major position. So a plan gives the same
/// numbers in every run, unless its seed is an input or a state that changes.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>

#include <tessera/engine.hpp>
#include <tessera/ops/operand.hpp>

namespace tessera {

struct RandomOptions {
  /// An integer, or an integer tensor of one element. Equal values give equal numbers, and changing the seed
  /// compiles no new shader.
  Operand seed = 0;
  std::int64_t stream = 0;  ///< Another stream gives independent numbers, as another seed does.
};
/// Float32 multiples of 2^-24 in [0, 1), with the same bits on every device and on the host. At float16
/// precision they stop at 1 - 2^-11, so that none is rounded to 1.
TESSERA_API Tensor random_uniform(const Engine& engine, const Shape& shape,
                                  const RandomOptions& options = {});
/// Normally distributed float32, with mean 0 and variance 1. Values lie within 5.8 of the mean, and agree
/// within 1e-5 on every device. They are independent of the uniform numbers of the same seed and stream.
TESSERA_API Tensor random_normal(const Engine& engine, const Shape& shape, const RandomOptions& options = {});

}  // namespace tessera
