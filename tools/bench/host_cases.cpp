// Cases that write into an app's textures.

#include <cmath>

#include <tessera/ops.hpp>

#include "host.hpp"

namespace tessera::bench {

namespace {

/// The CPU's time in `Plan::run`, for a plan that inverts a small texture this often, with no fusion.
Result time_plan_run(const Host& host, int inversions) {
  constexpr int side = 16;
  const Engine& engine = host.engine();
  Random random;
  const Data pixels = random_pixels(side, side, random);
  const std::vector<Argument> arguments{host.texture(pixels)};
  const TextureView target = host.texture(random_pixels(side, side, random));
  const std::vector<Target> targets{target};

  Plan plan;
  const auto prepare = [&] {
    const Tensor frame = engine.image_input({.width = side, .height = side});
    Tensor x = frame;
    for (int i = 0; i < inversions; ++i) x = 255.0F - x;
    plan = engine.compile({frame}, {drawing(inversions > 0 ? x / 255.0F : x)}, {.fuse = inversions == 0});
  };
  Result result = measure(engine, {prepare, [&] { plan.run(arguments, targets); }});
  const auto expected = [&](const Point& at) { return inversions % 2 == 0 ? pixels[at] : 255 - pixels[at]; };
  check(result, host.read(target), expected, tolerance_of(engine));
  return result;
}

}  // namespace

Case draw_case(int scale) {
  const auto run = [=](const Engine& headless) {
    const Host host(headless);
    const Engine& engine = host.engine();
    Random random;
    const Data data = Data::random({1080 * scale, 1920, 3}, random, 0, 1);
    const TextureView target = host.texture(random_pixels(1920, 1080 * scale, random));

    Plan plan;
    Tensor picture;
    const auto prepare = [&] {
      picture = engine.tensor(data.shape, data.values).eval();
      const Tensor input = engine.input(data.shape);
      plan = engine.compile({input}, {drawing(input)});
    };
    Result result = measure(engine, {prepare, [&] { plan.run({picture}, {target}); }});
    const auto expected = [&](const Point& at) { return at[2] == 3 ? 255 : std::round(255 * data[at]); };
    check(result, host.read(target), expected, tolerance_of(engine));
    return std::vector{result};
  };
  const auto deferred = [=](const Engine& engine) {
    const Tensor input = engine.input({1080 * scale, 1920, 3});
    return engine.compile({input}, {drawing(input)}, {.deferred = true});
  };
  return {.name = "draw_1080p", .run = run, .deferred = deferred};
}

Case plan_run_case() {
  const auto run = [](const Engine& headless) {
    const Host host(headless);
    Result single = time_plan_run(host, 0);
    Result further = time_plan_run(host, 33);
    single.name = "plan_run_one_pass";
    single.median_ms = single.min_ms = single.submit_ms;
    further.name = "plan_run_further_pass";
    further.median_ms = further.min_ms =
        (further.submit_ms - single.submit_ms) / static_cast<double>(further.passes - single.passes);
    return std::vector{single, further};
  };
  return {"plan_run", run};
}

}  // namespace tessera::bench
