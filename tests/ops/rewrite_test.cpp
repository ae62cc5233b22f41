// Each rewrite must happen, and give the values of a plan without it.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

std::int64_t uses_of(const Plan& plan, const std::string& op) {
  std::int64_t count = 0;
  for (const unstable::PassInfo& pass : unstable::passes(plan)) count += std::ranges::count(pass.ops, op);
  return count;
}

/// `op` is part of the pattern, and is used `left` times after the rewrite.
void check_rewrite(const Shape& shape, const std::function<Tensor(const Tensor&)>& pattern,
                   const std::string& op, std::int64_t left) {
  const Engine engine = shared_engine();
  const Tensor x = engine.input(shape);
  const Plan rewritten = engine.compile({x}, {pattern(x)});
  const Plan literal = engine.compile({x}, {pattern(x)}, {.fuse = false});
  CHECK(uses_of(rewritten, op) == left);
  CHECK(uses_of(literal, op) >= left);

  const Tensor values = counting(engine, shape, -3, 0.125);
  const Values got = values_of(rewritten.run({values})[0]);
  const Values want = values_of(literal.run({values})[0]);
  REQUIRE(got.size() == want.size());
  // The literal plan stores what lies between its ops.
  const double rounding = best_precision() == Precision::Float32 ? 1e-6 : 2e-3;
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(got[i] == Approx(want[i]).epsilon(rounding));
}

TEST_CASE("two transposes become one, or none") {
  check_rewrite(
      {2, 3, 5}, [](const Tensor& x) { return transpose(transpose(x, {1, 2, 0}), {0, 2, 1}); }, "transpose",
      1);
  check_rewrite(
      {2, 3, 5}, [](const Tensor& x) { return transpose(transpose(x, {1, 2, 0}), {2, 0, 1}); }, "transpose",
      0);
}

TEST_CASE("a product reads a transposed operand as it lies") {
  check_rewrite({3, 5}, [](const Tensor& x) { return matmul(transpose(x), x); }, "transpose", 0);
  check_rewrite(
      {2, 3, 5}, [](const Tensor& x) { return matmul(x, transpose(x, {0, 2, 1})); }, "transpose", 0);
  check_rewrite(
      {3, 3}, [](const Tensor& x) { return matmul(transpose(x), transpose(x), {.transpose_a = true}); },
      "transpose", 0);
  check_rewrite(
      {3, 3, 3}, [](const Tensor& x) { return matmul(transpose(x, {1, 0, 2}), x); }, "transpose", 1);
}

TEST_CASE("two products around a softmax are attention") {
  const auto scores = [](const Tensor& x) { return matmul(x, transpose(x * 0.01, {0, 2, 1})); };
  const auto weigh = [](const Tensor& logits, const Tensor& x) { return matmul(softmax(logits), x + 4); };
  const auto ramp = [](const Shape& shape) { return counting(shared_engine(), shape, 0, 1.0 / 256); };
  const Shape shape{4, 9, 2};
  check_rewrite(shape, [&](const Tensor& x) { return weigh(scores(x) / 3, x); }, "softmax", 0);
  check_rewrite(
      shape, [&](const Tensor& x) { return weigh(ramp({9, 9}) + 0.5 * scores(x), x); }, "softmax", 0);
  const auto in_windows = [&](const Tensor& x) {
    return weigh(reshape(reshape(scores(x) + ramp({9}), {2, 2, 9, 9}) + ramp({2, 1, 9, 9}), {4, 9, 9}), x);
  };
  check_rewrite(shape, in_windows, "softmax", 0);
  check_rewrite(
      shape, [&](const Tensor& x) { return weigh((scores(x) - ramp({9, 9})) / 2, x); }, "softmax", 0);

  // The first query sees no key.
  const auto is_seen = [] { return tril(ones(shared_engine(), {9, 9}, DType::Boolean), -1); };
  const float hidden_score = -std::numeric_limits<float>::infinity();
  check_rewrite(
      shape, [&](const Tensor& x) { return weigh(where(is_seen(), scores(x), -1e4), x); }, "softmax", 0);
  check_rewrite(
      shape, [&](const Tensor& x) { return weigh(where(is_seen(), 0.5, scores(x)), x); }, "softmax", 0);
  for (const float filling : {hidden_score, std::numeric_limits<float>::quiet_NaN()}) {
    const auto without_nan = [&](const Tensor& x) {
      const Tensor weights = softmax(where(is_seen(), scores(x), filling));
      return matmul(where(is_nan(weights), 0, weights), x + 4);
    };
    check_rewrite(shape, without_nan, "softmax", 0);
  }

  const Engine engine = shared_engine();
  const Tensor x = engine.input(shape);
  for (const Tensor& other : {matmul(softmax(scores(x), 1), x), weigh(scores(x) * ramp({9}), x)})
    CHECK(uses_of(engine.compile({x}, {other}, {.deferred = true}), "softmax") > 0);
  // A row that is all hidden stays NaN.
  const Tensor hidden = weigh(scores(x) + hidden_score, x);
  CHECK(std::isnan(values_of(engine.compile({x}, {hidden}).run({ramp(shape)})[0]).back()));
}

TEST_CASE("a norm that is written out is one op") {
  const auto along = [](const Tensor& x, const Axes& axes) { return mean(x, axes, {.keep_dims = true}); };
  const auto layer = [&](const Tensor& x) {
    const Tensor centred = x - along(x, {-1});
    return centred / sqrt(along(pow(centred, 2), {-1}) + 0.5);
  };
  check_rewrite({3, 4}, layer, "sqrt", 0);
  const auto centred_twice = [&](const Tensor& x) {
    const Tensor middle = along(x, {0});
    return (x - middle) / sqrt(along(pow(x - middle, 2), {0}) + 0.5);
  };
  check_rewrite({3, 4}, centred_twice, "sqrt", 0);
  check_rewrite(
      {3, 2, 4}, [&](const Tensor& x) { return x * (1 / sqrt(along(x * x, {0, 2}) + 0.5)); }, "sqrt", 0);
  check_rewrite({3, 4}, [&](const Tensor& x) { return x * rsqrt(along(square(x), {1}) + 0.5); }, "rsqrt", 0);
  // The mean is over another axis than the variance.
  const auto crossed = [&](const Tensor& x) {
    const Tensor centred = x - along(x, {0});
    return centred / sqrt(along(square(centred), {1}) + 0.5);
  };
  check_rewrite({4, 4}, crossed, "layer_norm", 0);
  check_rewrite({4, 4}, [](const Tensor& x) { return x / sqrt(mean(square(x), {1}) + 0.5); }, "sqrt", 1);
}

TEST_CASE("a user's kernel is not taken for the op of its name") {
  const auto named = [](const std::string& name, const Tensor& x) {
    return CustomKernel({.name = name,
                         .inputs = {{"u"}},
                         .outputs = {{"y"}},
                         .source = "void main() { y = min(u * u, 1.0); }"})({x})[0];
  };
  check_rewrite(
      {3, 4},
      [&](const Tensor& x) { return x / sqrt(mean(named("square", x), {1}, {.keep_dims = true}) + 0.5); },
      "rms_norm", 0);
  check_rewrite(
      {3, 3}, [&](const Tensor& x) { return matmul(softmax(named("multiply", matmul(x, x))), x + 4); },
      "attention", 0);
}

TEST_CASE("two slices that are joined the other way round are a roll") {
  const auto joined = [](std::int64_t cut, std::int64_t end) {
    return [=](const Tensor& x) { return concat({slice(x, 1, {cut, 7}), slice(x, 1, {0, end})}, 1); };
  };
  check_rewrite({2, 7, 3}, joined(3, 3), "concat", 0);
  check_rewrite({2, 7, 3}, joined(3, 2), "concat", 1);
  check_rewrite({2, 8, 3}, joined(3, 3), "concat", 1);
}

TEST_CASE("what a rewrite passes over can still be read") {
  const Tensor turned = transpose(counting(shared_engine(), {2, 3}) + 1);
  CHECK(read_computed(transpose(turned)).values<double>() == Values{1, 2, 3, 4, 5, 6});
  CHECK(read_computed(turned).values<double>() == Values{1, 4, 2, 5, 3, 6});
}

}  // namespace
}  // namespace tessera::testing
