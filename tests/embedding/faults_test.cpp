// The driver fails at a seeded sample of the points where it can.

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

#include <tessera/ops.hpp>

#include "tests/embedding/hostile_state.hpp"
#include "tests/embedding/spied_engine.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

/// Work of every kind that calls GL. Whatever it manages to read must be right.
struct Workload {
  void run(const Engine& engine) const {
    const Tensor x = engine.tensor({2, 2}, {1.0F, 2.0F, 3.0F, 4.0F});
    const Tensor y = transpose(x) + 1;
    expect(y.read<float>(), {2, 4, 3, 5});
    expect(y.read_async().get().values<float>(), {2, 4, 3, 5});

    const Tensor frame = engine.image_input({2, 2, PixelFormat::R32F});
    const Tensor total = engine.state(reshape(x, {2, 2, 1}));
    const Tensor next = total + frame;
    const Plan plan =
        engine.compile({frame}, {drawing(next, {.format = PixelFormat::R32F})}, {.updates = {{total, next}}});
    plan.run({source}, {target}, 2);
    expect(plan.state(total).read<float>(), {21, 42, 63, 84});
    expect(engine.snapshot(target).read<float>(), {21, 42, 63, 84});
  }

  static void expect(const Floats& got, const Floats& wanted) { CHECK(got == wanted); }

  TextureView source = make_texture(PixelFormat::R32F, 2, 2, {10, 20, 30, 40});
  TextureView target = make_texture(PixelFormat::R32F, 2, 2);
};

/// All of them in an exhaustive run.
std::vector<int> sample_points(Fault fault, const Workload& workload, std::size_t most) {
  Spy spy;
  const Engine engine = attach_through_spy();
  spy.arm(fault, -1);
  workload.run(engine);
  std::vector<int> points(spy.points_passed);
  std::iota(points.begin(), points.end(), 0);
  std::shuffle(points.begin(), points.end(), std::mt19937(profile().mesa_version));
  REQUIRE(points.size() >= 3);
  if (!exhaustive()) points.resize(std::min(points.size(), most));
  return points;
}

void check_recovery(Fault fault, ErrorCode code, std::string_view word) {
  const Host host;
  const Workload workload;
  const StateSnapshot state = snapshot_state();
  for (const int point : sample_points(fault, workload, 12)) {
    INFO("point " << point);
    Spy spy;
    const Engine engine = attach_through_spy();
    spy.arm(fault, point);
    const std::string problems =
        error_mismatch([&] { workload.run(engine); }, code, {word}) + changes(state, snapshot_state());
    INFO(problems);
    CHECK(problems.empty());

    workload.run(engine);
    engine.trim();
    CHECK(engine.statistics().used_texture_bytes == 0);
    CHECK(engine.statistics().idle_texture_bytes == 0);
    engine.close();
    CHECK(spy.live_objects.empty());
  }
}

TEST_CASE("a failed allocation is an error, leaks nothing, and the engine goes on") {
  check_recovery(Fault::Allocation, ErrorCode::OutOfMemory, "memory");
}

TEST_CASE("a failed link is an error, leaks nothing, and the engine goes on") {
  check_recovery(Fault::Link, ErrorCode::ShaderCompile, "link");
}

TEST_CASE("a deferred plan can be prepared again after a fault") {
  const Host host;
  for (const Fault fault : {Fault::Allocation, Fault::Link}) {
    Spy spy;
    const Engine engine = attach_through_spy();
    const Tensor x = engine.input({2});
    const Plan plan = engine.compile({x}, {x + engine.tensor({2}, {1.0F, 2.0F})}, {.deferred = true});
    spy.arm(fault, 0);
    const auto run = [&] { return plan.run({engine.tensor({2}, {3.0F, 4.0F})})[0].read<float>(); };
    CHECK_THROWS_AS(run(), Error);
    CHECK(run() == Floats{4, 6});
  }
}

TEST_CASE("an allocation that fails while attaching leaks nothing") {
  Host host;
  Spy spy;
  spy.arm(Fault::Allocation, 0);
  CHECK_ERROR(attach_through_spy(), OutOfMemory, "memory");
  CHECK(spy.live_objects.empty());
}

TEST_CASE("a lost context is an error and never data, and a new engine carries on") {
  const Host host;
  const Workload workload;
  for (const int point : sample_points(Fault::Loss, workload, 16)) {
    INFO("point " << point);
    {
      const Host doomed({.shares_with = &host});
      Spy spy;
      spy.lose_context = [&] { doomed.release(); };
      const Engine engine = attach_through_spy();
      spy.arm(Fault::Loss, point);
      // The very last point lies behind the last result.
      CHECK_ERROR((workload.run(engine), engine.finish()), ContextLost, "lost");
      CHECK_ERROR(workload.run(engine), ContextLost, "new engine");
      engine.close();
    }
    host.make_current();
  }
  workload.run(Host::attach());
}

}  // namespace
}  // namespace tessera::testing
