// Operators along whole axes: reductions, softmax, scans, products and counts.

#include <algorithm>
#include <array>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/model/operator.hpp"
#include "ops/model/operators/shared.hpp"

namespace tessera::models::detail {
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

Results contraction(const Call& call) {
  return cast(einsum(call.node().attribute<std::string>("equation"), call.tensors()), call[0].dtype());
}

/// How often each of `grams`, [G, n], occurs in each of `rows`, [N, C], with up to `most_skipped` items
/// between its own. Gives [N, G].
Tensor gram_counts(const Tensor& rows, const Tensor& grams, std::int64_t most_skipped) {
  const Engine engine = rows.engine();
  const std::int64_t items = rows.shape()[1];
  const std::int64_t length = grams.shape()[1];
  const std::int64_t spacings = length == 1 ? 1 : std::min(most_skipped, items / (length - 1)) + 1;
  // [spacing, start, item of the gram]
  const Tensor places = unsqueeze(arange(engine, 0, items), {1}) +
                        unsqueeze(arange(engine, 1, spacings + 1), {1, 2}) * arange(engine, 0, length);
  const Tensor matches = equal(unsqueeze(gather(rows, places, 1), {1}), unsqueeze(grams, {1, 2}));
  return sum(all(logical_and(matches, less(places, items)), {-1}), {2, 3});
}

Results term_frequencies(const Call& call) {
  const Tensor& x = call[0];
  require(is_integer(x.dtype()) && (x.rank() == 1 || x.rank() == 2),
          "the input is {} {}, but must be integers of rank 1 or 2", x.dtype(), x.shape());
  const Tensor rows = x.rank() == 1 ? unsqueeze(x, {0}) : x;
  const std::int64_t shortest = call.integer("min_gram_length", 0);
  const std::int64_t longest = call.integer("max_gram_length", 0);
  const std::int64_t most_skipped = call.integer("max_skip_count", 0);
  require(shortest > 0 && shortest <= longest && most_skipped >= 0,
          "grams cannot have {} to {} items and skip up to {}", shortest, longest, most_skipped);
  const Integers pool = call.integers("pool_int64s");
  const Integers columns = call.integers("ngram_indexes");
  require(!columns.empty() && std::ranges::min(columns) >= 0 && std::ranges::max(columns) < max_elements,
          "ngram_indexes is empty, or has an entry that is out of range");
  Integers starts = call.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  require(starts.front() >= 0 && std::ranges::is_sorted(starts),
          "ngram_counts must rise within the {} items of the pool", pool.size());

  Tensor counts = zeros(call.engine(), {rows.shape()[0], std::ranges::max(columns) + 1});
  auto column = columns.begin();
  for (std::int64_t length = 1; length < std::ssize(starts); ++length) {
    const Integers items(pool.begin() + starts[length - 1], pool.begin() + starts[length]);
    const std::int64_t grams = std::ssize(items) / length;
    require(grams * length == std::ssize(items) && grams <= columns.end() - column,
            "{} items of the pool are not whole grams of {}, each with an entry in ngram_indexes",
            items.size(), length);
    const Integers targets(column, column + grams);
    column += grams;
    if (grams == 0 || length < shortest || length > longest) continue;
    const Tensor found = gram_counts(rows, call.engine().tensor({grams, length}, items), most_skipped);
    counts = scatter_elements(counts, broadcast_to(call.engine().tensor({grams}, targets), found.shape()),
                              found, 1, ScatterMode::Add);
  }

  enum class Weighting { Count, Presence, WeightedCount };
  const auto mode = call.choice<Weighting>(
      "mode", {{"TF", Weighting::Count}, {"IDF", Weighting::Presence}, {"TFIDF", Weighting::WeightedCount}});
  if (mode == Weighting::Presence) counts = minimum(counts, 1);
  // As in ONNX Runtime, the weights are in the order of the result, and not of the pool.
  const auto weights = call.node().attribute<std::vector<float>>("weights");
  if (mode != Weighting::Count && !weights.empty())
    counts *= call.engine().tensor({std::ssize(weights)}, weights);
  return x.rank() == 1 ? squeeze(counts, {0}) : counts;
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
    {"TfIdfVectorizer", term_frequencies},
    {"TopK", best_elements, "ds"},
});

}  // namespace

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

std::span<const Operator> reduction_operators() { return reduction_table; }

}  // namespace tessera::models::detail
