#pragma once

// Ops along whole axes. Only `sum`, `mean` and `cumsum` take complex64. A reduction takes all axes by
// default; over an empty list it reduces each element alone, and keeps the shape. Floats accumulate in
// float32 at every precision, and NaN passes through. <tessera/ops/operand.hpp> gives the rules of ownership,
// thread and blocking.

#include <cstdint>

#include <tessera/ops/operand.hpp>

namespace tessera {

struct ReduceOptions {
  bool keep_dims = false;  ///< Keeps each reduced axis, with size 1.
};

/// Bool gives int32, and uint8 int64. Of no elements, 0 and 1.
TESSERA_API Tensor sum(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
TESSERA_API Tensor prod(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// Of no elements, the dtype's greatest and least value: Inf and -Inf for floats.
TESSERA_API Tensor min(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
TESSERA_API Tensor max(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// These two give bool. All but 0 is true.
TESSERA_API Tensor any(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
TESSERA_API Tensor all(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});

/// From here to `variance`, integers and bools give float32.
TESSERA_API Tensor mean(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// The sum of magnitudes, and the root of the sum of squares.
TESSERA_API Tensor l1_norm(const Tensor& x, const AxesOrAll& axes = all_axes,
                           const ReduceOptions& options = {});
TESSERA_API Tensor l2_norm(const Tensor& x, const AxesOrAll& axes = all_axes,
                           const ReduceOptions& options = {});
/// `log(sum(exp(x)))`, without overflow.
TESSERA_API Tensor logsumexp(const Tensor& x, const AxesOrAll& axes = all_axes,
                             const ReduceOptions& options = {});

struct VarianceOptions {
  bool keep_dims = false;
  int correction = 0;  ///< Taken from the count that divides: 1 gives the sample variance.
};
TESSERA_API Tensor variance(const Tensor& x, const AxesOrAll& axes = all_axes,
                            const VarianceOptions& options = {});

struct ArgOptions {
  bool keep_dims = false;
  bool last_index = false;  ///< Of equal values, picks the last instead of the first.
};
/// Positions along an axis that is not empty, as int32. NaN beats every number, as in NumPy.
TESSERA_API Tensor argmin(const Tensor& x, int axis, const ArgOptions& options = {});
TESSERA_API Tensor argmax(const Tensor& x, int axis, const ArgOptions& options = {});

TESSERA_API Tensor softmax(const Tensor& x, int axis = -1);
TESSERA_API Tensor log_softmax(const Tensor& x, int axis = -1);

struct CumsumOptions {
  bool exclusive = false;  ///< Leaves each element out of its own sum.
  bool reverse = false;    ///< Sums from the end.
};
/// Running sums. Bool gives int32, and uint8 int64.
TESSERA_API Tensor cumsum(const Tensor& x, int axis, const CumsumOptions& options = {});
/// The same with products.
TESSERA_API Tensor cumprod(const Tensor& x, int axis, const CumsumOptions& options = {});

struct TopKOptions {
  int axis = -1;
  bool largest = true;
};
/// The `k` largest or smallest elements, best first. Equal ones keep their order, and NaN is the largest.
TESSERA_API Selection top_k(const Tensor& x, std::int64_t k, const TopKOptions& options = {});

}  // namespace tessera
