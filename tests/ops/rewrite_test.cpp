// Each rewrite must happen, and give the values of a plan without it.

#include <algorithm>
#include <functional>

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

TEST_CASE("what a rewrite passes over can still be read") {
  const Tensor turned = transpose(counting(shared_engine(), {2, 3}) + 1);
  CHECK(read_computed(transpose(turned)).values<double>() == Values{1, 2, 3, 4, 5, 6});
  CHECK(read_computed(turned).values<double>() == Values{1, 4, 2, 5, 3, 6});
}

}  // namespace
}  // namespace tessera::testing
