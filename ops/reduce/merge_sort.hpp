#pragma once

#include "ops/support/arguments.hpp"

namespace tessera::ops {

struct KeySort {
  int axis;
  std::int64_t k;    ///< So many of the lowest keys are wanted.
  bool has_indices;  ///< And where each came from.

  [[nodiscard]] int parts() const { return has_indices ? 2 : 1; }
  [[nodiscard]] std::vector<DType> dtypes(const Tensor& keys) const {
    return has_indices ? std::vector{keys.dtype(), DType::Int32} : std::vector{keys.dtype()};
  }
};

/// For a lowering: a stable sort of int32 or int64 keys. Gives the keys and, if wanted, their indices.
Tensors merge_sort(const DeviceProfile& device, const Tensor& keys, const KeySort& sort);

/// The length of an axis once each piece of it has been cut to `kept`.
inline std::int64_t length_of_runs(std::int64_t length, std::int64_t piece, std::int64_t kept) {
  return length / piece * kept + std::min(length % piece, kept);
}

/// A pass that merges pairs of sorted runs.
struct RunMerge {
  KeySort sort;
  std::int64_t run;
  std::int64_t merged;  ///< How much of a pair is kept.

  [[nodiscard]] Shape result_shape(const Tensor& keys) const {
    return with_size(keys.shape(), sort.axis, length_of_runs(keys.shape()[sort.axis], 2 * run, merged));
  }
};

}  // namespace tessera::ops
