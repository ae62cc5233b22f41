#include <tessera/ops/reduce.hpp>

#include <cmath>

#include <tessera/ops/elementwise.hpp>

#include "ops/reduce/fold.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {
namespace {

using glsl::Type;
using glsl::Value;
using namespace ops;

Reduction checked(std::string_view op, const Tensor& x, Fold fold, const AxesOrAll& axes, bool keep_dims) {
  require_real(op, x);
  return {fold, axis_set(op, axes, x.shape()), keep_dims};
}

Tensor fold_axes(std::string_view op, const Tensor& x, Fold fold, const AxesOrAll& axes, bool keep_dims,
                 DType dtype) {
  return reduce(op, x, checked(op, x, fold, axes, keep_dims), dtype);
}

/// The sum of `term(x, other)`, in float32.
template <class Term>
Tensor sum_terms(std::string_view op, const Tensor& x, const Tensor& other, const Reduction& reduction,
                 double cost, const Term& term) {
  const auto of_floats = [term](const Value& a, const Value& b) { return term(convert(a, Type::Float), b); };
  return reduce(op, around_reduction(op, x, other, DType::Float32, cost, of_floats), reduction,
                DType::Float32);
}

std::int64_t count_along(const Shape& shape, const AxisSet& axes) {
  std::int64_t count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) count *= axes[axis] ? shape[axis] : 1;
  return count;
}

/// Divides by the number of elements that were summed, less `correction`.
Tensor average(std::string_view op, const Tensor& total, const Shape& summed, const AxisSet& axes,
               int correction, DType dtype) {
  const auto count = static_cast<double>(count_along(summed, axes));
  const Tensor divisor = graph::scalar(total.engine(), std::max(0.0, count - correction), DType::Float32);
  // Drivers fold a literal 0 over anything to 0.
  return around_reduction(op, total, divisor, dtype, 2, [](const Value& sum, const Value& n) {
    return select(n > 0.0F || sum > 0.0F, sum / n, NAN);
  });
}

Tensor mean_as(std::string_view op, const Tensor& x, const Reduction& reduction, DType dtype) {
  return average(op, reduce(op, x, reduction, DType::Float32), x.shape(), reduction.axes, 0, dtype);
}

Tensor position_of(std::string_view op, const Tensor& x, Fold fold, int axis, const ArgOptions& options) {
  Reduction reduction = checked(op, x, fold, {axis}, options.keep_dims);
  require(x.shape()[axis] > 0, "{}: axis {} of {} is empty", op, axis, x.shape());
  reduction.gives_position = true;
  reduction.prefers_last = options.last_index;
  return reduce(op, x, reduction, DType::Int32);
}

/// A reduction that is a fold with maps around it.
struct Statistic {
  std::string_view name;
  Reduction reduction;
  DType dtype;
  Tensor (*define)(const Statistic& self, const Lowering& op);
  int correction = 0;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    return {reduced_shape(inputs[0].shape(), reduction), dtype};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const { return define(*this, op); }
  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const {
    return reduced_placement(op[0].shape(), reduction);
  }
};

constexpr auto unchanged = [](const Value& v, const Value&) { return v; };

Tensor fold_truths(const Statistic& self, const Lowering& op) {
  return reduce(self.name, around_reduction(self.name, op[0], {}, DType::Boolean, 1, unchanged),
                self.reduction, DType::Boolean);
}

Tensor define_mean(const Statistic& self, const Lowering& op) {
  return mean_as(self.name, op[0], self.reduction, self.dtype);
}

Tensor define_l1_norm(const Statistic& self, const Lowering& op) {
  const Tensor total =
      sum_terms(self.name, op[0], {}, self.reduction, 1, [](const Value& v, const Value&) { return abs(v); });
  return around_reduction(self.name, total, {}, self.dtype, 0, unchanged);
}

Tensor define_l2_norm(const Statistic& self, const Lowering& op) {
  const Tensor total =
      sum_terms(self.name, op[0], {}, self.reduction, 1, [](const Value& v, const Value&) { return v * v; });
  return around_reduction(self.name, total, {}, self.dtype, 4,
                          [](const Value& v, const Value&) { return sqrt(v); });
}

Tensor define_logsumexp(const Statistic& self, const Lowering& op) {
  const auto [shift, scaled_sum] =
      sum_exponentials(op.device, self.name, op[0], self.reduction.axes, self.reduction.keep_dims);
  return around_reduction(self.name, scaled_sum, shift, self.dtype, 9,
                          [](const Value& sum, const Value& by) { return math::log(sum) + by; });
}

Tensor define_variance(const Statistic& self, const Lowering& op) {
  const Tensor centre = mean_as(self.name, op[0], {Fold::Sum, self.reduction.axes, true}, DType::Float32);
  const Tensor total = sum_terms(self.name, op[0], centre, self.reduction, 2,
                                 [](const Value& v, const Value& c) { return (v - c) * (v - c); });
  return average(self.name, total, op[0].shape(), self.reduction.axes, self.correction, self.dtype);
}

/// One that sums, and gives floats.
Tensor statistic(std::string_view op, const Tensor& x, const AxesOrAll& axes, bool keep_dims,
                 decltype(Statistic::define) define, int correction = 0) {
  return graph::make(
      Statistic{op, checked(op, x, Fold::Sum, axes, keep_dims), float_dtype(x.dtype()), define, correction},
      {x});
}

Tensor truth_of(std::string_view op, const Tensor& x, Fold fold, const AxesOrAll& axes, bool keep_dims) {
  return graph::make(Statistic{op, checked(op, x, fold, axes, keep_dims), DType::Boolean, fold_truths}, {x});
}

template <auto Function>
unstable::OpEntry reduce_entry(std::string_view name, std::string_view summary,
                               Effect effect = Effect::Computes) {
  return {name,
          summary,
          {optional(Parameter::Kind::Integer, "axis").list(), flag("keep_dims")},
          [](First x, Rest a) -> OpResults {
            return Function(x, a.axes_or_all("axis"), {.keep_dims = a.has("keep_dims")});
          },
          effect};
}

template <auto Function>
unstable::OpEntry position_entry(std::string_view name, std::string_view summary) {
  return {name,
          summary,
          {required(Parameter::Kind::Integer, "axis"), flag("keep_dims"), flag("last_index")},
          [](First x, Rest a) -> OpResults {
            return Function(x, a.integer("axis"), {a.has("keep_dims"), a.has("last_index")});
          }};
}

}  // namespace

Tensor sum(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  if (x.dtype() == DType::Complex64) return complex(sum(real(x), axes, options), sum(imag(x), axes, options));
  const Reduction reduction = checked("sum", x, Fold::Sum, axes, options.keep_dims);
  const DType accumulator = accumulator_dtype(x.dtype(), count_along(x.shape(), reduction.axes));
  return cast(reduce("sum", x, reduction, accumulator), sum_dtype(x.dtype()));
}

Tensor prod(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_axes("prod", x, Fold::Product, axes, options.keep_dims, sum_dtype(x.dtype()));
}

Tensor min(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_axes("min", x, Fold::Least, axes, options.keep_dims, x.dtype());
}

Tensor max(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return fold_axes("max", x, Fold::Greatest, axes, options.keep_dims, x.dtype());
}

Tensor any(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return truth_of("any", x, Fold::Greatest, axes, options.keep_dims);
}

Tensor all(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return truth_of("all", x, Fold::Least, axes, options.keep_dims);
}

Tensor mean(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  if (x.dtype() == DType::Complex64)
    return complex(mean(real(x), axes, options), mean(imag(x), axes, options));
  return statistic("mean", x, axes, options.keep_dims, define_mean);
}

Tensor l1_norm(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return statistic("l1_norm", x, axes, options.keep_dims, define_l1_norm);
}

Tensor l2_norm(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return statistic("l2_norm", x, axes, options.keep_dims, define_l2_norm);
}

Tensor logsumexp(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return statistic("logsumexp", x, axes, options.keep_dims, define_logsumexp);
}

Tensor variance(const Tensor& x, const AxesOrAll& axes, const VarianceOptions& options) {
  return statistic("variance", x, axes, options.keep_dims, define_variance, options.correction);
}

Tensor argmin(const Tensor& x, int axis, const ArgOptions& options) {
  return position_of("argmin", x, Fold::Least, axis, options);
}
Tensor argmax(const Tensor& x, int axis, const ArgOptions& options) {
  return position_of("argmax", x, Fold::Greatest, axis, options);
}

OpEntries ops::reduce_entries() {
  using enum Parameter::Kind;
  return {
      reduce_entry<sum>("sum", "The sum over axes, by default all"),
      reduce_entry<mean>("mean", "The mean", Effect::Blends),
      reduce_entry<prod>("prod", "The product"),
      reduce_entry<min>("min", "The least element", Effect::Blends),
      reduce_entry<max>("max", "The greatest element", Effect::Blends),
      reduce_entry<any>("any", "Whether any element is true"),
      reduce_entry<all>("all", "Whether every element is true"),
      reduce_entry<l1_norm>("l1_norm", "The sum of magnitudes"),
      reduce_entry<l2_norm>("l2_norm", "The root of the sum of squares"),
      reduce_entry<logsumexp>("logsumexp", "log(sum(exp(x))), without overflow"),
      {"variance",
       "The mean square distance from the mean",
       {optional(Integer, "axis").list(), flag("keep_dims"), named(Integer, "correction")},
       [](First x, Rest a) -> OpResults {
         return variance(x, a.axes_or_all("axis"), {a.has("keep_dims"), a.integer("correction")});
       }},
      position_entry<argmin>("argmin", "Where the least element is along an axis"),
      position_entry<argmax>("argmax", "Where the greatest element is along an axis"),
  };
}

}  // namespace tessera
