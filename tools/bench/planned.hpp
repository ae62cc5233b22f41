#pragma once

#include "measure.hpp"

namespace tessera::bench {

using Size = std::int64_t;
using Inputs = std::vector<Data>;
using Tensors = std::vector<Tensor>;

/// Ops that run as a compiled plan, on inputs that are on the GPU already.
struct Planned {
  std::vector<Shape> inputs;
  std::vector<Shape> weights;  ///< Constants of the plan. They follow the inputs.
  float weight_limit = 1;
  std::function<Tensor(const Tensors&)> op;
  std::function<double(const Point&, const Inputs&)> expected;
  int checked_points = 256;
  double flops = 0;  ///< Without it, the speed is given in bytes.
  int layers = 1;    ///< Times are given for one of these.
};

template <class Term>
double sum_of(Size count, const Term& term) {
  double total = 0;
  for (Size i = 0; i < count; ++i) total += term(i);
  return total;
}

inline Data download(const Tensor& tensor) { return {tensor.shape(), tensor.read<float>()}; }

/// `may_queue` is as in `Workload`.
Case planned(const std::string& name, const Planned& work, bool may_queue = false);

}  // namespace tessera::bench
