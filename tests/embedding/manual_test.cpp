// Runs the examples in README.md and docs/embedding.md.

#include <thread>

#include "tests/embedding/host.hpp"
#include "tests/support/support.hpp"

// The examples expect GL's declarations.
#include "tests/support/manual_README.inc"
#include "tests/support/manual_embedding.inc"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

TEST_CASE("the manual's filter and meter work", "[once]") {
  const Host host;
  const Engine engine = attach_to({Host::load, Host::current_context});
  const TextureView source = make_texture(PixelFormat::Rgba8, 1, 2, {200, 100, 0, 255, 40, 0, 80, 255});
  const TextureView target = make_texture(PixelFormat::Rgba8, 1, 2);
  const Plan plan = compile_afterglow(engine, 1, 2);
  filter_frame(plan, source, 0.5F, target);
  CHECK(stored_values(target) == stored_values(source));
  filter_frame(plan, make_texture(PixelFormat::Rgba8, 1, 2), 0.2F, target);
  CHECK(stored_values(target) == Floats{40, 20, 0, 51, 8, 0, 16, 51});

  LightMeter meter(engine, 1, 2);
  const TextureView white = make_texture(PixelFormat::Rgba8, 1, 2, Floats(8, 255));
  while (meter.brightness() == 0) {
    meter.on_frame(white);
    std::this_thread::yield();
  }
  CHECK(std::abs(meter.brightness() - 1) < 1e-6);
}

TEST_CASE("the manual's headless sums are right", "[once]") {
  CHECK(row_sums(Floats(200, 0.5F), 2, 100) == Floats{50, 50});
}

TEST_CASE("the README's filter sharpens an edge", "[once]") {
  const Host host;
  Sharpen sharpen({Host::load}, 2, 1);
  const TextureView source = make_texture(PixelFormat::Rgba8, 2, 1, {100, 100, 100, 255, 150, 150, 150, 255});
  const TextureView target = make_texture(PixelFormat::Rgba8, 2, 1);
  sharpen.draw(source, 0, target);
  CHECK(stored_values(target) == stored_values(source));
  sharpen.draw(source, 1, target);
  CHECK(stored_values(target)[0] < 90);
  CHECK(stored_values(target)[4] > 160);
}

TEST_CASE("the manual's video plan works", "[once]") {
  const Host host;
  const TextureView target = make_texture(PixelFormat::Rgb8, 2, 2);
  const Engine engine = Host::attach();
  compile_nv12(engine, 2, 2)
      .run({make_texture(PixelFormat::R8, 2, 2, {16, 235, 235, 16}),
            make_texture(PixelFormat::Rg8, 1, 1, {128, 128})},
           {target});
  CHECK(stored_values(target) == Floats{0, 0, 0, 255, 255, 255, 255, 255, 255, 0, 0, 0});
}

TEST_CASE("the manual's fences carry a picture between contexts", "[once]") {
  const Host renderer;
  const TextureView source = make_texture(PixelFormat::Rgba8, 1, 1, {1, 2, 3, 4});
  const TextureView target = make_texture(PixelFormat::Rgba8, 1, 1);
  GLsync drawn = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  glFlush();

  const Host worker({.shares_with = &renderer});
  const Engine engine = Host::attach();
  GLsync filtered = filter_on_worker(compile_afterglow(engine, 1, 1), drawn, source, target);
  engine.close();

  renderer.make_current();
  glWaitSync(filtered, 0, GL_TIMEOUT_IGNORED);
  CHECK(stored_values(target) == Floats{1, 2, 3, 4});
}

}  // namespace
}  // namespace tessera::testing
