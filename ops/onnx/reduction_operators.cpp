// Operators along whole axes: reductions, softmax, scans and products.

#include <array>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/onnx/operator.hpp"

namespace tessera::onnx::detail {
namespace {

using Reduction = Tensor (*)(const Tensor&, const AxesOrAll&, const ReduceOptions&);

Tensor sum_of_magnitudes(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return is_float(x.dtype()) ? l1_norm(x, axes, options) : sum(abs(x), axes, options);
}

Tensor sum_of_squares(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return sum(square(x), axes, options);
}

Tensor log_of_sum(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return log(sum(x, axes, options));
}

Tensor average(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  if (is_float(x.dtype())) return mean(x, axes, options);
  const Tensor total = sum(x, axes, options);
  return truncate_divide(total, x.shape().elements() / std::max<std::int64_t>(total.shape().elements(), 1));
}

template <Reduction Op>
Results reduce(const Call& call) {
  const Tensor& x = call[0];
  const Integers listed = call.integers("axes", 1);
  // Over no axes, each element is reduced alone: ReduceSumSquare still squares it.
  const AxesOrAll axes =
      call.flag("noop_with_empty_axes") ? checked_axes(listed, x.rank()) : axes_or_all(listed, x.rank());
  return cast(Op(x, axes, {.keep_dims = call.flag("keepdims", true)}), x.dtype());
}

template <Tensor (*Op)(const Tensor&, int, const ArgOptions&)>
Results position_of(const Call& call) {
  const ArgOptions options{.keep_dims = call.flag("keepdims", true),
                           .last_index = call.flag("select_last_index")};
  return cast(Op(call[0], call.axis(0), options), DType::Int64);
}

Tensor hardmax(const Tensor& x, int axis) {
  return one_hot(argmax(x, axis), x.shape()[axis], {.axis = axis, .dtype = x.dtype()});
}

template <Tensor (*Op)(const Tensor&, int)>
Results over_classes(const Call& call) {
  const Tensor& x = call[0];
  if (call.node().opset >= 13) return Op(x, call.axis(-1));
  // Until then, `axis` and all that follow it count as one.
  const int axis = call.axis(x.rank() > 1 ? 1 : 0);
  const std::int64_t classes = elements_between(x.shape(), axis, x.rank());
  if (classes == x.shape()[axis]) return Op(x, axis);
  return reshape(Op(reshape(x, {elements_between(x.shape(), 0, axis), classes}), 1), x.shape());
}

Results running_sum(const Call& call) {
  const CumsumOptions options{.exclusive = call.flag("exclusive"), .reverse = call.flag("reverse")};
  return cast(cumsum(call[0], checked_axis(call.integer(1), call[0].rank()), options), call[0].dtype());
}

Results best_elements(const Call& call) {
  const std::int64_t k = call.has("k") ? call.integer("k", 0) : call.integer(1);
  const Selection best = top_k(call[0], k, {.axis = call.axis(-1), .largest = call.flag("largest", true)});
  return {best.values, cast(best.indices, DType::Int64)};
}

Results gemm(const Call& call) {
  require(call[0].rank() == 2 && call[1].rank() == 2, "{} and {} must both have rank 2", call[0].shape(),
          call[1].shape());
  const auto scaled = [](const Tensor& x, float factor) { return factor == 1 ? x : x * factor; };
  const Tensor product =
      matmul(call[0], call[1], {.transpose_a = call.flag("transA"), .transpose_b = call.flag("transB")});
  Tensor result = scaled(product, call.real("alpha", 1));
  if (const float beta = call.real("beta", 1); call.has(2) && beta != 0) result += scaled(call[2], beta);
  return cast(result, call[0].dtype());
}

Results contraction(const Call& call) {
  return cast(einsum(call.node().attribute<std::string>("equation"), call.tensors()), call[0].dtype());
}

constexpr auto reduction_table = std::to_array<Operator>({
    {"ArgMax", position_of<argmax>},
    {"ArgMin", position_of<argmin>},
    {"CumSum", running_sum, "ds"},
    {"Einsum", contraction},
    {"Gemm", gemm},
    {"Hardmax", over_classes<hardmax>},
    {"LogSoftmax", over_classes<log_softmax>},
    {"MatMul", [](const Call& c) -> Results { return matmul(c[0], c[1]); }},
    {"ReduceL1", reduce<sum_of_magnitudes>, "ds"},
    {"ReduceL2", reduce<l2_norm>, "ds"},
    {"ReduceLogSum", reduce<log_of_sum>, "ds"},
    {"ReduceLogSumExp", reduce<logsumexp>, "ds"},
    {"ReduceMax", reduce<max>, "ds"},
    {"ReduceMean", reduce<average>, "ds"},
    {"ReduceMin", reduce<min>, "ds"},
    {"ReduceProd", reduce<prod>, "ds"},
    {"ReduceSum", reduce<sum>, "ds"},
    {"ReduceSumSquare", reduce<sum_of_squares>, "ds"},
    {"Softmax", over_classes<softmax>},
    {"TopK", best_elements, "ds"},
});

}  // namespace

std::span<const Operator> reduction_operators() { return reduction_table; }

}  // namespace tessera::onnx::detail
