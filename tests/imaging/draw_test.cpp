#include <cmath>

#include "tests/embedding/host.hpp"
#include "tests/imaging/checks.hpp"

namespace tessera::testing {
namespace {

using Pixels = std::vector<float>;

/// An app with an engine, in the configuration that `name` rotates to.
class Canvas {
 public:
  explicit Canvas(std::string_view name) : options_(engine_options(rotated_configurations(name).front())) {}

  /// What a target of this size holds after `x` is drawn into it.
  Pixels drawn(const Table& x, const DrawOptions& options = {}, int width = 0, int height = 0) const {
    const TextureView target = make_texture(options.format, width > 0 ? width : static_cast<int>(x.shape[1]),
                                            height > 0 ? height : static_cast<int>(x.shape[0]));
    const Tensor tensor = upload_poisoned(engine(), x);
    CHECK(count_passes(engine(), [&] { draw(tensor, target, options); }) == 1);
    return stored_values(target);
  }
  [[nodiscard]] const Engine& engine() const { return engine_; }

 private:
  /// Asked for OpenGL 3.3, NVIDIA gives a host just that, while a headless engine has compute shaders.
  static EngineOptions within_reach(EngineOptions options) {
    if (!has_version(31, 43)) options.stage = Stage::Fragment;
    return options;
  }

  EngineOptions options_;  // First, since choosing them can make another context current.
  Host host_;
  Engine engine_ = Host::attach(within_reach(options_));
};

TEST_CASE("draw gives the documented bytes") {
  const Canvas canvas("draw values");
  CHECK(canvas.drawn(table({1, 1, 4}, {0.5, -3, 7, 0.25})) == Pixels{128, 0, 255, 64});
  CHECK(canvas.drawn(table({1, 1, 3}, {std::nan(""), INFINITY, -INFINITY})) == Pixels{0, 255, 0, 255});
  CHECK(canvas.drawn(table({1, 2}, {0.5, 1})) == Pixels{128, 128, 128, 255, 255, 255, 255, 255});
  CHECK(canvas.drawn(table({1, 2, 2}, {0.5, 1, 1, 0})) == Pixels{128, 255, 0, 255, 255, 0, 0, 255});
  CHECK(canvas.drawn(table({1, 1, 1}, {77}, DType::UInt8)) == Pixels{77, 77, 77, 255});
  CHECK(canvas.drawn(table({1, 1, 4}, {-1, 1, 300, 128}, DType::Int32)) == Pixels{0, 1, 255, 128});
  CHECK(canvas.drawn(table({1, 2}, {1, 0}, DType::Boolean)) == Pixels{255, 255, 255, 255, 0, 0, 0, 255});
  CHECK(canvas.drawn(table({1, 1, 4}, {0.5, 0, 1, 0.5}), {.linear_light = true}) == Pixels{188, 0, 255, 128});
  CHECK(canvas.drawn(table({1, 1, 4}, {-2, 0.25, 3, 4}), {.alpha = 0.5F, .format = PixelFormat::Rgba16F}) ==
        Pixels{-2, 0.25, 3, 2});
}

TEST_CASE("alpha is straight unless premultiply is set") {
  const Canvas canvas("draw alpha");
  const Table red = table({1, 1, 3}, {1, 0, 0});
  CHECK(canvas.drawn(red, {.alpha = 0.5F}) == Pixels{255, 0, 0, 128});
  const std::int64_t programs = canvas.engine().statistics().programs_compiled;
  CHECK(canvas.drawn(red, {.alpha = 0}) == Pixels{255, 0, 0, 0});
  CHECK(canvas.engine().statistics().programs_compiled == programs);
  CHECK(canvas.drawn(red, {.alpha = 0.5F, .premultiply = true}) == Pixels{128, 0, 0, 128});
  CHECK(canvas.drawn(table({1, 1, 4}, {2, 0.5, 0, 3}), {.alpha = 0.5F, .premultiply = true}) ==
        Pixels{128, 64, 0, 128});
}

TEST_CASE("draw scales with either filter") {
  const Canvas canvas("draw filters");
  const Table ramp = table({1, 2}, {0, 200}, DType::UInt8);
  CHECK(canvas.drawn(ramp, {.format = PixelFormat::R8}, 4) == Pixels{0, 0, 200, 200});
  CHECK(canvas.drawn(ramp, {.filter = Filter::Linear, .format = PixelFormat::R8}, 4) ==
        Pixels{0, 50, 150, 200});
}

TEST_CASE("draw fills its rectangle, with row 0 at the top") {
  const Canvas canvas("draw rectangle");
  const Tensor column = upload_poisoned(canvas.engine(), table({2, 1}, {10, 20}, DType::UInt8));
  const TextureView texture = make_texture(PixelFormat::R8, 2, 3, Pixels(6, 9));
  FramebufferView framebuffer = make_framebuffer(texture);
  framebuffer.origin = Origin::BottomLeft;
  framebuffer.rect = Rect{1, 0, 1, 2};
  draw(column, framebuffer);
  CHECK(stored_values(texture) == Pixels{9, 20, 9, 10, 9, 9});
  framebuffer.origin = Origin::TopLeft;
  draw(column, framebuffer);
  CHECK(stored_values(texture) == Pixels{9, 10, 9, 20, 9, 9});
}

TEST_CASE("transpose, tile and draw are one pass with no texture between") {
  const Canvas canvas("draw fusion");
  const Engine& engine = canvas.engine();
  const Table x = random_table({5, 3, 3});
  const Tensor source = upload_poisoned(engine, x);
  const TextureView target = make_texture(PixelFormat::Rgba8, 15, 6);
  const Statistics before = engine.statistics();
  draw(tile(transpose(source, {1, 0, 2}), {2, 3, 1}), target);
  const Statistics after = engine.statistics();
  CHECK(after.passes - before.passes == 1);
  CHECK(after.textures_created + after.textures_reused == before.textures_created + before.textures_reused);
  CHECK(after.downloads == before.downloads);

  const Table expected = reference::tabulate({6, 15, 4}, DType::UInt8, [&](const Sizes& at) {
    return at[2] == 3 ? 255 : std::floor(x[{at[1] % 5, at[0] % 3, at[2]}] * 255 + 0.5);
  });
  CHECK(stored_values(target) == Pixels(expected.values.begin(), expected.values.end()));
}

TEST_CASE("a refused draw changes nothing") {
  const Canvas canvas("draw errors");
  const Engine& engine = canvas.engine();
  const TextureView target = make_texture(PixelFormat::Rgba8, 1, 1, {1, 2, 3, 4});
  const Tensor white = ones(engine, {1, 1});
  CHECK_ERROR(draw(white, target, {.alpha = 1.5F}), InvalidArgument, "draw", "1.5");
  CHECK_ERROR(draw(white, target, {.alpha = std::nanf("")}), InvalidArgument, "draw", "nan");
  CHECK_ERROR(draw(ones(engine, {1, 1, 5}), target), InvalidArgument, "draw", "[1, 1, 5]");
  CHECK_ERROR(draw(ones(engine, {2, 3, 2, 2}), target), InvalidArgument, "draw", "[2, 3, 2, 2]");
  CHECK_ERROR(draw(ones(engine, {0, 2}), target), InvalidArgument, "no pixel");
  CHECK_ERROR(draw(complex(white, white), target), InvalidArgument, "draw", "complex");
  CHECK(stored_values(target) == Pixels{1, 2, 3, 4});
}

}  // namespace
}  // namespace tessera::testing
