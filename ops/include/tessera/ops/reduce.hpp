#pragma once

/// @file
/// Ops along whole axes: reductions, softmax, running sums and `top_k`.
///
/// A reduction takes all axes by default. With an empty list of axes it reduces each element alone, and so
/// keeps the shape. Floats accumulate in float32 at every storage precision, and NaN passes through. Only
/// `sum`, `mean` and `cumsum` take complex64.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>

#include <tessera/ops/operand.hpp>

namespace tessera {

struct ReduceOptions {
  bool keep_dims = false;  ///< Keeps each reduced axis, with size 1.
};

/// The sum, which is 0 for no elements. Bool gives int32, and uint8 gives int64.
TESSERA_API Tensor sum(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// The product, which is 1 for no elements. Bool gives int32, and uint8 gives int64.
TESSERA_API Tensor prod(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// The least element. For no elements it is the dtype's greatest value, or Inf for floats.
TESSERA_API Tensor min(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// The greatest element. For no elements it is the dtype's least value, or -Inf for floats.
TESSERA_API Tensor max(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// Whether any element is not 0, as bool.
TESSERA_API Tensor any(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// Whether every element is not 0, as bool.
TESSERA_API Tensor all(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});

/// The mean. Integers and bools give float32.
TESSERA_API Tensor mean(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
/// The sum of magnitudes. Integers and bools give float32.
TESSERA_API Tensor l1_norm(const Tensor& x, const AxesOrAll& axes = all_axes,
                           const ReduceOptions& options = {});
/// The root of the sum of squares. Integers and bools give float32.
TESSERA_API Tensor l2_norm(const Tensor& x, const AxesOrAll& axes = all_axes,
                           const ReduceOptions& options = {});
/// `log(sum(exp(x)))`, without overflow. Integers and bools give float32.
TESSERA_API Tensor logsumexp(const Tensor& x, const AxesOrAll& axes = all_axes,
                             const ReduceOptions& options = {});

struct VarianceOptions {
  bool keep_dims = false;
  int correction = 0;  ///< Subtracted from the count before dividing: 1 gives the sample variance.
};
/// The mean square distance from the mean. Integers and bools give float32.
TESSERA_API Tensor variance(const Tensor& x, const AxesOrAll& axes = all_axes,
                            const VarianceOptions& options = {});

struct ArgOptions {
  bool keep_dims = false;
  bool last_index = false;  ///< Of equal values, picks the last instead of the first.
};
/// Where the least element lies along an axis, as int32. The axis must not be empty. NaN wins, as in NumPy.
TESSERA_API Tensor argmin(const Tensor& x, int axis, const ArgOptions& options = {});
/// Where the greatest element lies, by the rules of `argmin`.
TESSERA_API Tensor argmax(const Tensor& x, int axis, const ArgOptions& options = {});

TESSERA_API Tensor softmax(const Tensor& x, int axis = -1);
TESSERA_API Tensor log_softmax(const Tensor& x, int axis = -1);

struct CumsumOptions {
  bool exclusive = false;  ///< Leaves each element out of its own sum.
  bool reverse = false;    ///< Sums from the end.
};
/// Running sums. Bool gives int32, and uint8 int64.
TESSERA_API Tensor cumsum(const Tensor& x, int axis, const CumsumOptions& options = {});
/// Running products. Bool gives int32, and uint8 int64.
TESSERA_API Tensor cumprod(const Tensor& x, int axis, const CumsumOptions& options = {});

struct TopKOptions {
  int axis = -1;
  bool largest = true;
};
/// The `k` largest or smallest elements, best first. Equal ones keep their order, and NaN is the largest.
TESSERA_API Selection top_k(const Tensor& x, std::int64_t k, const TopKOptions& options = {});

}  // namespace tessera
