// Loops and branches.

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>
#include <tessera/unstable/placement.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using Tensors = std::vector<Tensor>;

/// Checks what `build` makes of `data`: at once, as a plan's constant, and twice in a fused and an unfused
/// plan.
void check_everywhere(const Shape& shape, const std::function<Tensors(const Tensor&)>& build,
                      const std::vector<Values>& want, const EngineOptions* options = nullptr) {
  for (const Configuration& configuration :
       rotated_configurations(Catch::getResultCapture().getCurrentTestName())) {
    CAPTURE(configuration);
    const Engine engine = options != nullptr ? make_engine(*options) : shared_engine(configuration);
    const auto check = [&](const Tensors& results) {
      REQUIRE(results.size() == want.size());
      for (std::size_t i = 0; i < want.size(); ++i) CHECK(values_of(results[i]) == want[i]);
    };
    const auto outputs = [&](const Tensor& x) {
      const Tensors results = build(x);
      return std::vector<PlanOutput>(results.begin(), results.end());
    };
    check(build(counting(engine, shape)));
    check(engine.compile({}, outputs(counting(engine, shape))).run());
    for (const bool fuse : {true, false}) {
      const Tensor x = engine.input(shape);
      const Plan plan = engine.compile({x}, outputs(x), {.fuse = fuse});
      const Tensors first = plan.run({counting(engine, shape)});
      plan.run({filled(engine, shape, 1)});
      check(first);
      check(plan.run({counting(engine, shape)}));
    }
  }
}

TEST_CASE("a loop carries values, trades them and stacks them", "[quick][control]") {
  const auto fibonacci = [](const Tensor& x) {
    const auto turn = [&](const Tensor& i, const Tensors& pair) -> LoopValues {
      return {{pair[1], pair[0] + pair[1]}, {pair[0], i}};
    };
    const LoopValues last = iterate(x.engine(), 5, {x, x + 1}, turn);
    return Tensors{last.carried[0], last.carried[1], last.stacked[0], last.stacked[1]};
  };
  check_everywhere({2}, fibonacci, {{5, 13}, {8, 21}, {0, 1, 1, 2, 1, 3, 2, 5, 3, 8}, {0, 1, 2, 3, 4}});
}

TEST_CASE("what a loop reads from before it lasts through every turn", "[control]") {
  const auto build = [](const Tensor& x) {
    const Tensor column_sums = sum(x, {0});
    const auto turn = [&](const Tensor& i, const Tensors& total) -> LoopValues {
      const Tensor early = cumsum(total[0] + column_sums, 0);
      const Tensor late = cumsum(cumsum(early * 0 + gather(x, i), 0), 0);
      return {{total[0] + column_sums + late}};
    };
    return iterate(x.engine(), 3, {zeros(x.engine(), {2})}, turn).carried;
  };
  // Rows (a, b) give (a, 2a + b), and the columns' sums are 6 and 9.
  check_everywhere({3, 2}, build, {{18 + 6, 27 + 21}});
}

TEST_CASE("loops nest, follow one another, and may take no turn", "[control]") {
  const auto build = [](const Tensor& x) {
    const Engine engine = x.engine();
    const auto outer = [&](const Tensor& i, const Tensors& total) -> LoopValues {
      const auto inner = [&](const Tensor& j, const Tensors& part) -> LoopValues {
        return {{part[0] + i * j}, {j + i}};
      };
      const LoopValues row = iterate(engine, 3, {zeros(engine, {}, DType::Int32)}, inner);
      return {{total[0] + row.carried[0]}, row.stacked};
    };
    const LoopValues first = iterate(engine, 3, {x}, outer);
    const auto twice = [](const Tensor&, const Tensors& v) -> LoopValues { return {{v[0] * 2}, {v[0]}}; };
    const LoopValues none = iterate(engine, 0, first.carried, twice);
    return Tensors{iterate(engine, 2, none.carried, twice).carried[0], first.stacked[0], none.stacked[0]};
  };
  check_everywhere({2}, build, {{36, 40}, {0, 1, 2, 1, 2, 3, 2, 3, 4}, {}});
}

TEST_CASE("a stack may fold over rows and layers, and a variable may outgrow 32 bits", "[control]") {
  EngineOptions options = engine_options();
  options.limits.texture_size = 16;
  const auto build = [](const Tensor& x) {
    const auto turn = [&](const Tensor& i, const Tensors& large) -> LoopValues {
      return {{large[0] * 4}, {x + i * 92}};
    };
    const LoopValues last = iterate(x.engine(), 21, {ones(x.engine(), {}, DType::Int64)}, turn);
    return Tensors{last.carried[0], last.stacked[0]};
  };
  check_everywhere({92}, build, {{0x1p42}, sequence(std::int64_t{21} * 92)}, &options);
}

TEST_CASE("a conditional loop ends with its condition, or throws at its limit", "[control]") {
  const auto doubling = [](const Tensor& x, std::int64_t most) {
    const auto turn = [](const Tensor&, const Tensors& v) -> LoopValues {
      return {{less(max(v[1] * 2), 20), v[1] * 2}, {v[1]}};
    };
    const LoopValues last = iterate_while(most, {less(max(x), 20), x}, turn);
    return Tensors{last.carried[1], last.stacked[0]};
  };
  check_everywhere({2}, [&](const Tensor& x) { return doubling(x + 3, 5); },
                   {{24, 32}, {3, 4, 6, 8, 12, 16, 0, 0, 0, 0}});
  check_everywhere({2}, [&](const Tensor& x) { return doubling(x + 30, 1); }, {{30, 31}, {0, 0}});

  const Engine engine = shared_engine();
  const Tensor x = engine.input({2});
  const Plan plan = engine.compile({x}, {doubling(x, 50)[0]});
  CHECK(plan.waits());
  CHECK_ERROR(plan.run({filled(engine, {2}, 0)}), LimitExceeded, "50 turns");
  CHECK(values_of(plan.run({filled(engine, {2}, 7)})[0]) == Values{28, 28});
}

TEST_CASE("a branch runs one of its bodies", "[control]") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({3});
  const auto costly = [](const Tensors& v) {
    return Tensors{cumsum(cumsum(cumsum(cumsum(v[0], 0), 0), 0), 0)};
  };
  const Plan plan = engine.compile(
      {x}, {branch(greater(sum(x), 0), {x}, costly, [](const Tensors& v) { return Tensors{-v[0]}; })[0]});
  CHECK(plan.waits());
  const auto passes_for = [&](double value, const Values& want) {
    Tensor result;
    const std::int64_t passes =
        count_passes(engine, [&] { result = plan.run({filled(engine, {3}, value)})[0]; });
    CHECK(values_of(result) == want);
    return passes;
  };
  CHECK(passes_for(1, {1, 5, 15}) >= passes_for(-2, {2, 2, 2}) + 3);
  CHECK_ERROR(branch(sum(x), {x}, costly, [](const Tensors& v) { return Tensors{sum(v[0])}; }),
              InvalidArgument, "branch", "[3]");
}

TEST_CASE("a plan does not grow with its turns, and can be stepped, spread and profiled", "[control]") {
  const Engine engine = make_engine();
  const Tensor state = engine.state(zeros(engine, {4}));
  const auto plan_for = [&](std::int64_t turns) {
    const Tensor next = iterate(engine, turns, {state}, [](const Tensor&, const Tensors& v) -> LoopValues {
                          return {{v[0] + 1}};
                        }).carried[0];
    return engine.compile({}, {next}, {.updates = {{state, next}}});
  };
  const Plan brief = plan_for(3);
  const std::int64_t programs = engine.statistics().programs_compiled;
  const Plan plan = plan_for(101);
  CHECK(engine.statistics().programs_compiled == programs);
  CHECK(unstable::passes(plan).size() == unstable::passes(brief).size());
  CHECK_FALSE(plan.waits());
  CHECK(plan.work() > 10 * brief.work());
  CHECK(values_of(plan.run({}, {}, 2)[0]) == Values(4, 202));
  for (plan.start(); !plan.advance(0);) {
  }
  CHECK(values_of(plan.finish()[0]) == Values(4, 303));
  CHECK(unstable::profile(plan, {}).size() == unstable::passes(plan).size());
  CHECK(values_of(unstable::capture(plan, {}).at(1).at(0)) == Values(4, 505));
}

TEST_CASE("a kernel's fault in any turn reaches the loop's results", "[control]") {
  const Engine engine = shared_engine();
  const CustomKernel countdown({.name = "countdown",
                                .inputs = {{"a"}},
                                .outputs = {{"b"}},
                                .source = "void main() { b = a; while (b > 0.0) b -= 1.0; }",
                                .max_steps = 4});
  const auto from = [&](double first) {
    const auto turn = [&](const Tensor&, const Tensors& v) -> LoopValues {
      return {{v[0] - 2}, countdown({v[0]})};
    };
    return iterate(engine, 3, {filled(engine, {2}, first)}, turn).carried[0];
  };
  CHECK(values_of(from(3)) == Values{-3, -3});
  CHECK_ERROR(values_of(from(6)), LimitExceeded, "countdown");
}

TEST_CASE("a loop refuses what it cannot carry, and its tensors do not leave it", "[control]") {
  const Engine engine = shared_engine();
  const Tensor x = counting(engine, {2});
  Tensor inside;
  const LoopValues last = iterate(
      engine, 2, {x}, [&](const Tensor&, const Tensors& v) -> LoopValues { return {{inside = v[0] + 1}}; });
  CHECK_ERROR(inside.eval(), InvalidArgument, "inside a loop");
  CHECK_ERROR((last.carried[0] + inside).eval(), InvalidArgument, "inside a loop");
  CHECK(values_of(last.carried[0]) == Values{2, 3});
  const auto grows = [](const Tensor&, const Tensors& v) -> LoopValues { return {{concat({v[0], v[0]})}}; };
  CHECK_ERROR(iterate(engine, 2, {x}, grows), InvalidArgument, "iterate", "[2]", "[4]");
  CHECK_ERROR(iterate(engine, -1, {x}, grows), InvalidArgument, "-1 turns");
  CHECK_ERROR(iterate_while(2, {x}, grows), InvalidArgument, "condition");
}

TEST_CASE("a trace gives each result of a loop its own axes") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({3});
  const auto body = [](const Tensor&, const Tensors& carried) { return LoopValues{carried, carried}; };
  const Tensor stacked = iterate(engine, 2, {x}, body).stacked[0];
  CHECK(unstable::trace(x, {transpose(stacked)})[0]->axes.size() == 2);
}

}  // namespace
}  // namespace tessera::testing
