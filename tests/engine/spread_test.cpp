// Runs that are spread over several calls.

#include <tessera/ops.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

Engine engine_with_least_budget() {
  EngineOptions options = engine_options();
  options.pass_budget = 1e6;
  return make_engine(options);
}

TEST_CASE("a spread run gives what a whole one does, with other work in between") {
  const Engine engine = engine_with_least_budget();
  const Tensor x = engine.input({128, 128});
  const Plan plan = engine.compile({x}, {matmul(matmul(x, x), x)});
  const Tensor given = (eye(engine, 128, 128, {.diagonal = 1}) * 2).eval();
  const Values whole = values_of(plan.run({given})[0]);
  CHECK(whole[3] == 8);
  plan.run({ones(engine, {128, 128})});

  int calls = 1;
  for (plan.start({given}); !plan.advance(plan.work() / 4); ++calls)
    CHECK(values_of(sum(filled(engine, {128, 128}, 1), {0})) == Values(128, 128));
  CHECK(calls >= 4);
  CHECK(calls <= 8);
  Tensor spread;
  CHECK(count_passes(engine, [&] { spread = plan.finish()[0]; }) == 0);
  CHECK(values_of(spread) == whole);
}

TEST_CASE("a spread run takes its steps, and changes its state no further if it is given up") {
  const Engine engine = make_engine();
  const Tensor gain = engine.scalar_input();
  const Tensor total = engine.state(zeros(engine, {3}));
  const Plan plan = engine.compile({gain}, {}, {.updates = {{total, total + gain}}});
  plan.start({2.0F}, 5);
  while (!plan.advance(0)) {
  }
  plan.finish();
  CHECK(values_of(plan.state(total)) == Values(3, 10));

  plan.start({100.0F});
  CHECK(plan.advance(1e9));
  plan.run({1.0F});
  CHECK(values_of(plan.state(total)) == Values(3, 11));
  CHECK_ERROR(plan.finish(), InvalidArgument, "start");

  plan.start({100.0F});
  plan.finish();
  CHECK(values_of(plan.state(total)) == Values(3, 111));
  plan.start({100.0F});
  plan.reset();
  CHECK_ERROR(plan.advance(1), InvalidArgument, "start");
}

TEST_CASE("long work before a drawing is spread too") {
  const Engine engine = engine_with_least_budget();
  const Tensor x = engine.input({256, 256, 4});
  const Plan plan = engine.compile({x}, {drawing(tanh(pow(x, 2.2F) * 3))});
  int calls = 1;
  for (plan.start({ones(engine, x.shape())}); !plan.advance(0);) ++calls;
  CHECK(calls > 4);
}

TEST_CASE("the fault of a run that is given up does not reach its states") {
  const Engine engine = make_engine();
  const CustomKernel endless({.name = "endless",
                              .inputs = {{"a"}},
                              .outputs = {{"b"}},
                              .source = "void main() { b = a; while (b > 0.0) b += 1.0; }",
                              .max_steps = 4});
  const Tensor x = engine.input({3});
  const Tensor total = engine.state(zeros(engine, {3}));
  const Plan plan = engine.compile({x}, {}, {.updates = {{total, total + x}}});
  plan.start({endless({ones(engine, {3})})[0]});
  CHECK(plan.advance(1e9));
  plan.run({ones(engine, {3})});
  CHECK(values_of(plan.state(total)) == Values(3, 1));
}

TEST_CASE("budgets that make no sense are refused") {
  for (const double budget : {8.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
    EngineOptions options = engine_options();
    options.pass_budget = budget;
    CHECK_ERROR(make_engine(options), InvalidArgument, "pass_budget", "operations");
  }
}

TEST_CASE("the default memory budget refuses what passes it, also where that is 2^32 bytes") {
  const Engine engine = make_engine();
  CHECK(engine.options().memory_budget_bytes >= 1U << 31);
  const Tensor huge = broadcast_to(engine.tensor({2}, {1, 2}), {1 << 15, 1 << 14, 2}) + 1;
  CHECK_ERROR(engine.eval({huge, huge + 1}), OutOfMemory, "budget");
  std::vector<std::byte> none;
  CHECK_ERROR(huge.read_into(none), InvalidArgument, "4294967296");
}

}  // namespace
}  // namespace tessera::testing
