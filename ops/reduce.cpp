#include <tessera/ops/reduce.hpp>

#include <cmath>

#include <tessera/ops/elementwise.hpp>

#include "ops/reduction.hpp"

namespace tessera {
namespace {

using glsl::Type;
using glsl::Value;
using ops::around_reduction;
using ops::Fold;
using ops::Reduction;

Reduction checked(std::string_view op, const Tensor& x, Fold fold, const AxesOrAll& axes, bool keep_dims) {
  ops::require_real(op, x);
  return {fold, ops::axis_set(op, axes, x.shape()), keep_dims};
}

Tensor fold_axes(const std::string& op, const Tensor& x, Fold fold, const AxesOrAll& axes, bool keep_dims,
                 DType dtype) {
  return ops::reduce(op, x, checked(op, x, fold, axes, keep_dims), dtype);
}

Tensor fold_truths(const std::string& op, const Tensor& x, Fold fold, const AxesOrAll& axes, bool keep_dims) {
  const Reduction reduction = checked(op, x, fold, axes, keep_dims);
  const Tensor truths =
      around_reduction(op, x, {}, DType::Boolean, 1, [](const Value& v, const Value&) { return v; });
  return ops::reduce(op, truths, reduction, DType::Boolean);
}

/// The sum of `term(x, other)`, in float32.
template <class Term>
Tensor sum_terms(const std::string& op, const Tensor& x, const Tensor& other, const Reduction& reduction,
                 double cost, const Term& term) {
  const auto of_floats = [term](const Value& a, const Value& b) { return term(convert(a, Type::Float), b); };
  return ops::reduce(op, around_reduction(op, x, other, DType::Float32, cost, of_floats), reduction,
                     DType::Float32);
}

std::int64_t count_along(const Shape& shape, const ops::AxisSet& axes) {
  std::int64_t count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) count *= axes[axis] ? shape[axis] : 1;
  return count;
}

/// Divides by the number of elements that were summed, less `correction`.
Tensor average(const std::string& op, const Tensor& total, const Shape& summed, const ops::AxisSet& axes,
               int correction, DType dtype) {
  const auto count = static_cast<double>(count_along(summed, axes));
  const Tensor divisor = graph::scalar(total.engine(), std::max(0.0, count - correction), DType::Float32);
  // Drivers fold a literal 0 over anything to 0.
  return around_reduction(op, total, divisor, dtype, 2, [](const Value& sum, const Value& n) {
    return select(n > 0.0F || sum > 0.0F, sum / n, NAN);
  });
}

Tensor mean_as(const std::string& op, const Tensor& x, const Reduction& reduction, DType dtype) {
  return average(op, ops::reduce(op, x, reduction, DType::Float32), x.shape(), reduction.axes, 0, dtype);
}

Tensor position_of(const std::string& op, const Tensor& x, Fold fold, int axis, const ArgOptions& options) {
  Reduction reduction = checked(op, x, fold, {axis}, options.keep_dims);
  require(x.shape()[axis] > 0, "{}: axis {} of {} is empty", op, axis, x.shape());
  reduction.gives_position = true;
  reduction.prefers_last = options.last_index;
  return ops::reduce(op, x, reduction, DType::Int32);
}

}  // namespace

Tensor sum(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  const Reduction reduction = checked("sum", x, Fold::Sum, axes, options.keep_dims);
  const DType accumulator = ops::accumulator_dtype(x.dtype(), count_along(x.shape(), reduction.axes));
  return cast(ops::reduce("sum", x, reduction, accumulator), ops::sum_dtype(x.dtype()));
}

Tensor prod(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_axes("prod", x, Fold::Product, axes, options.keep_dims, ops::sum_dtype(x.dtype()));
}

Tensor min(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_axes("min", x, Fold::Least, axes, options.keep_dims, x.dtype());
}

Tensor max(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_axes("max", x, Fold::Greatest, axes, options.keep_dims, x.dtype());
}

Tensor any(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_truths("any", x, Fold::Greatest, axes, options.keep_dims);
}

Tensor all(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_truths("all", x, Fold::Least, axes, options.keep_dims);
}

Tensor mean(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return mean_as("mean", x, checked("mean", x, Fold::Sum, axes, options.keep_dims),
                 ops::float_dtype(x.dtype()));
}

Tensor l1_norm(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  const Tensor total = sum_terms("l1_norm", x, {}, checked("l1_norm", x, Fold::Sum, axes, options.keep_dims),
                                 1, [](const Value& v, const Value&) { return abs(v); });
  return around_reduction("l1_norm", total, {}, ops::float_dtype(x.dtype()), 0,
                          [](const Value& v, const Value&) { return v; });
}

Tensor l2_norm(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  const Tensor total = sum_terms("l2_norm", x, {}, checked("l2_norm", x, Fold::Sum, axes, options.keep_dims),
                                 1, [](const Value& v, const Value&) { return v * v; });
  return around_reduction("l2_norm", total, {}, ops::float_dtype(x.dtype()), 4,
                          [](const Value& v, const Value&) { return sqrt(v); });
}

Tensor logsumexp(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  const Reduction reduction = checked("logsumexp", x, Fold::Sum, axes, options.keep_dims);
  const auto [shift, scaled_sum] = ops::sum_exponentials("logsumexp", x, reduction.axes, options.keep_dims);
  return around_reduction("logsumexp", scaled_sum, shift, ops::float_dtype(x.dtype()), 9,
                          [](const Value& sum, const Value& by) { return log(sum) + by; });
}

Tensor variance(const Tensor& x, const AxesOrAll& axes, const VarianceOptions& options) {
  const std::string op = "variance";
  const Reduction reduction = checked(op, x, Fold::Sum, axes, options.keep_dims);
  const Tensor centre = mean_as(op, x, {Fold::Sum, reduction.axes, true}, DType::Float32);
  const Tensor total = sum_terms(op, x, centre, reduction, 2,
                                 [](const Value& v, const Value& c) { return (v - c) * (v - c); });
  return average(op, total, x.shape(), reduction.axes, options.correction, ops::float_dtype(x.dtype()));
}

Tensor argmin(const Tensor& x, int axis, const ArgOptions& options) {
  return position_of("argmin", x, Fold::Least, axis, options);
}
Tensor argmax(const Tensor& x, int axis, const ArgOptions& options) {
  return position_of("argmax", x, Fold::Greatest, axis, options);
}

}  // namespace tessera
