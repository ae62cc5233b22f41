// The commands that a tiled GPU and a watchdog see.

#include <algorithm>

#include <tessera/ops.hpp>

#include "tests/embedding/spied_engine.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

Engine attach_as_tiled(Stage stage) {
  EngineOptions options = engine_options({.stage = stage});
  options.device_class = DeviceClass::Tiled;
  options.pass_budget = 1e6;
  return attach_through_spy(options);
}

TEST_CASE("on a tiled GPU each draw's target is invalidated, and no run changes an attachment") {
  const Host host;
  Spy spy;
  const Engine engine = attach_as_tiled(Stage::Fragment);
  const Tensor state = engine.state(zeros(engine, {4, 4}));
  const Plan plan = engine.compile({}, {}, {.updates = {{state, transpose(state + 1) * 2}}, .fuse = false});
  spy.commands.clear();
  plan.run({}, {}, 2);
  CHECK(spy.commands == "idididididid");
  CHECK(plan.state(state).read<float>() == std::vector<float>(16, 6));
}

TEST_CASE("a large pass is flushed slice by slice") {
  const Host host;
  Spy spy;
  for (const auto& [stage, commands] :
       {std::pair{Stage::Fragment, "fidfdfd"}, {Stage::Compute, "f|cfcfc|"}}) {
    if (stage == Stage::Compute && !has_version(31, 43)) continue;
    const Engine engine = attach_as_tiled(stage);
    // 2.6 million operations.
    const Tensor x = engine.input({96, 140});
    const Plan plan = engine.compile({x}, {matmul(x, x, {.transpose_b = true})});
    const Tensor given = ones(engine, {96, 140}).eval();
    plan.run({given});
    spy.commands.clear();
    const Tensor product = plan.run({given})[0];
    CHECK(spy.commands == commands);
    CHECK(spy.waits == 0);
    CHECK(product.read<float>() == std::vector<float>(96 * 96, 140));
    spy.waits = 0;
  }
}

TEST_CASE("a discrete GPU is not flushed between small slices") {
  const Host host;
  Spy spy;
  EngineOptions options = engine_options({});
  options.device_class = DeviceClass::Discrete;
  options.pass_budget = 1e6;
  const Engine engine = attach_through_spy(options);
  const Tensor x = engine.input({96, 140});
  const Plan plan = engine.compile({x}, {matmul(x, x, {.transpose_b = true})});
  const Tensor given = ones(engine, {96, 140}).eval();
  spy.commands.clear();
  plan.run({given});
  CHECK(std::ranges::count(spy.commands, 'c') + std::ranges::count(spy.commands, 'd') >= 3);
  CHECK(std::ranges::count(spy.commands, 'f') == 0);
}

TEST_CASE("a large drawing is sliced, and keeps to its rectangle") {
  const Host host;
  Spy spy;
  for (const Stage stage : {Stage::Fragment, Stage::Compute}) {
    if (stage == Stage::Compute && !has_version(31, 43)) continue;
    const Engine engine = attach_as_tiled(stage);
    constexpr int side = 700;
    TextureView target = make_texture(PixelFormat::Rgba8, side, side, {}, Storage::Immutable);
    target.rect = Rect{3, 5, 690, 680};
    spy.commands.clear();
    draw(byte_tensor(engine, {2, 1}, {10, 20}), target);
    CHECK(std::ranges::count(spy.commands, stage == Stage::Compute ? 'c' : 'd') > 1);
    const std::vector<float> stored = stored_values(target);
    int wrong = 0;
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const int x = pixel % side - 3;
      const int y = pixel / side - 5;
      const bool is_inside = x >= 0 && x < 690 && y >= 0 && y < 680;
      wrong += stored[4 * pixel] != (is_inside ? (y < 340 ? 10.0F : 20.0F) : 0.0F) ? 1 : 0;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a spread run draws only when it is finished, and notices a texture that has gone") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor frame = engine.image_input({2, 1, PixelFormat::R8});
  const Plan plan = engine.compile({frame}, {drawing(frame + 1)}, {.fuse = false});
  const TextureView source = make_texture(PixelFormat::R8, 2, 1, {4, 5});
  const TextureView target = make_texture(PixelFormat::R8, 2, 1);
  plan.start({source});
  CHECK(plan.advance(1e9));
  CHECK(stored_values(target) == std::vector<float>{0, 0});
  CHECK_ERROR(plan.finish(), InvalidArgument, "0 targets");
  plan.finish({target});
  CHECK(stored_values(target) == std::vector<float>{5, 6});

  plan.start({source});
  glDeleteTextures(1, &source.name);
  CHECK_ERROR(plan.advance(1e9), InvalidArgument, "does not exist");
}

}  // namespace
}  // namespace tessera::testing
