// Runs the examples in docs/ops.md, architecture.md and testing.md.

#include <tessera/unstable/inspect.hpp>

#include "engine/graph/rewrite.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"
#include "tests/ops/cases.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

namespace example {
using namespace ops;
#include "tests/support/manual_architecture.inc"
}  // namespace example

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

TEST_CASE("the manual's new op works, by its function and by its entry") {
  const Tensor x = counting(shared_engine(), {2, 3});
  CHECK(read_computed(example::cycle(x, 1, -1)).values<double>() == Values{2, 0, 1, 5, 3, 4});
  unstable::OpArguments arguments;
  arguments.set("shift", {Number(2)});
  CHECK(values_of(example::cycle_entries().at(0).call(x, arguments).tensors.at(0)) ==
        Values{1, 2, 0, 4, 5, 3});
}

TEST_CASE("the manual's rewrite works") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({5});
  const Plan plan = engine.compile({x}, {example::cycle(example::cycle(x, 4, 0), 3, 0)});
  CHECK(unstable::passes(plan).at(0).ops == std::vector<std::string>{"cycle"});
  CHECK(values_of(plan.run({counting(engine, {5})})[0]) == Values{3, 4, 0, 1, 2});
}

TEST_CASE("the manual's test case passes") {
  using enum Accuracy;
  check_cases({
#include "tests/support/manual_testing.inc"
  });
}

}  // namespace
}  // namespace tessera::testing
