#pragma once

// Noise that follows from a seed. An element depends only on the seed, the stream and its row-major position,
// so a plan gives new numbers only if its seed is an input or a state that changes. Not for cryptography.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <cstdint>

#include <tessera/engine.hpp>
#include <tessera/ops/operand.hpp>

namespace tessera {

struct RandomOptions {
  /// An integer, or an integer tensor of one element. Only its value counts, which is no part of a shader.
  Operand seed = 0;
  std::int64_t stream = 0;  ///< Another stream gives independent numbers, as another seed does.
};
/// Float32 multiples of 2^-24 in [0, 1), with the same bits on every device and on the host. At float16
/// precision they stop at 1 - 2^-11, so that none is rounded to 1.
TESSERA_API Tensor random_uniform(const Engine& engine, const Shape& shape,
                                  const RandomOptions& options = {});
/// Float32 with mean 0 and variance 1, within 5.8 of the mean, and the same everywhere within 1e-5. They are
/// independent of the uniform numbers of the same seed and stream.
TESSERA_API Tensor random_normal(const Engine& engine, const Shape& shape, const RandomOptions& options = {});

}  // namespace tessera
