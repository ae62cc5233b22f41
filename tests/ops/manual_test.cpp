// Runs the examples in docs/ops.md, architecture.md and testing.md.

#include "ops/remap.hpp"
#include "tests/ops/cases.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

#include "tests/support/manual_architecture.inc"

TEST_CASE("the manual's ops work") {
  const Engine engine = shared_engine();
  const Tensor x = counting(engine, {1, 1, 3, 3});
  const Tensor weights = filled(engine, {1, 1, 3, 3}, 1);
  const Tensor bias = filled(engine, {1}, -10);
  const Tensor logits = counting(engine, {6});
#include "tests/support/manual_ops.inc"
  CHECK(values_of(centred.eval_on_host()) == Values{-6.5, -4.5, 3.5, 7.5});
  CHECK(values_of(mask.eval_on_host()) == Values{0, 0, 1, 1});
  CHECK(values_of(classes.eval_on_host()) == Values{5, 4, 3, 2, 1});
}

TEST_CASE("the manual's new op works") {
  const Tensor rolled = roll(counting(shared_engine(), {2, 3}), 1, -1);
  CHECK(read_computed(rolled).values<double>() == Values{2, 0, 1, 5, 3, 4});
}

TEST_CASE("the manual's test case passes") {
  using enum Accuracy;
  check_cases({
#include "tests/support/manual_testing.inc"
  });
}

}  // namespace
}  // namespace tessera::testing
