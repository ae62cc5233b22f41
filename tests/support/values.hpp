#pragma once

// Simple tensors, and their values as doubles.

#include <vector>

#include <tessera/engine.hpp>

namespace tessera::testing {

using Values = std::vector<double>;

/// first, first + step, ...
inline Values sequence(std::int64_t count, double first = 0, double step = 1) {
  Values values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = first + static_cast<double>(i) * step;
  return values;
}

/// A float32 tensor of such a sequence, on the host until it is used.
inline Tensor counting(const Engine& engine, const Shape& shape, double first = 0, double step = 1) {
  const Values values = sequence(shape.elements(), first, step);
  return engine.tensor(shape, std::vector<float>(values.begin(), values.end()));
}

inline Tensor filled(const Engine& engine, const Shape& shape, double value) {
  return counting(engine, shape, value, 0);
}

inline Values values_of(const Tensor& tensor) { return tensor.read<double>(); }

}  // namespace tessera::testing
