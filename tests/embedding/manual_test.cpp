// Runs the examples in README.md, docs/embedding.md and docs/devices.md.

#include <thread>

#include "tests/embedding/host.hpp"
#include "tests/support/support.hpp"

// The examples expect GL's declarations.
#include "tests/support/manual_README.inc"
#include "tests/support/manual_embedding.inc"
// This one expects that one's namespace.
#include "tests/support/manual_devices.inc"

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

TEST_CASE("the manual's encoder gets NV12", "[once]") {
  const Host host;
  const Engine engine = Host::attach();
  const TextureView red = make_texture(PixelFormat::Rgba8, 2, 1, {255, 0, 0, 255, 255, 0, 0, 255});
  const TextureView y = make_texture(PixelFormat::R8, 2, 1);
  const TextureView uv = make_texture(PixelFormat::Rg8, 1, 1);
  encode_unseen(compile_for_encoder(engine, 2, 1), red, y, uv);
  CHECK(stored_values(y) == Floats{63, 63});
  CHECK(stored_values(uv) == Floats{102, 240});
}

TEST_CASE("the manual's headless sums are right", "[once][needs-es]") {
  SKIP_UNLESS(!profile().attaches, "this profile has no headless engines");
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

TEST_CASE("the manual's slow filter shows the frame that it started with", "[once]") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor frame = engine.input({1, 1, 1}, DType::UInt8);
  SlowFilter filter(engine, engine.compile({frame}, {drawing((frame + 1) * 2)}, {.fuse = false}));
  const TextureView target = make_texture(PixelFormat::R8, 1, 1);
  int frames = 0;
  while (stored_values(target)[0] == 0)
    filter.on_frame(make_texture(PixelFormat::R8, 1, 1, {static_cast<float>(++frames)}), target);
  CHECK(frames > 1);
  CHECK(stored_values(target) == Floats{4});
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

TEST_CASE("the manual's camera plan works", "[once]") {
  const Host host;
  SKIP_UNLESS(has_extension("GL_OES_EGL_image_external_essl3"), "no external textures");
  const Engine engine = Host::attach();
  // With no image, an external texture is black.
  GLuint name = 0;
  glGenTextures(1, &name);
  glBindTexture(GL_TEXTURE_EXTERNAL_OES, name);
  const TextureView target = make_texture(PixelFormat::Rgba8, 1, 1);
  compile_for_camera(engine, 1, 1)
      .run({camera_frame(name, 1, 1, {1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1})}, {target});
  CHECK(stored_values(target) == Floats(4, 255));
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
