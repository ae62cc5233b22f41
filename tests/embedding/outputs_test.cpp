// What a host can do with results: blend them, leave them out, draw them as vertices, and carry them on.

#include <cmath>
#include <cstring>

#include <tessera/ops.hpp>

#include "tests/embedding/host.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

void check_levels(const Floats& got, const Floats& want) {
  REQUIRE(got.size() == want.size());
  for (std::size_t i = 0; i < want.size(); ++i) {
    INFO("value " << i << " is " << got[i] << ", and not " << want[i]);
    CHECK(std::abs(got[i] - want[i]) <= 1);
  }
}

TEST_CASE("a drawing blends over its target") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor picture = engine.tensor({1, 3, 4}, Floats{1, 0, 0, 0.5, NAN, 1, 1, 0, 0, 1, 0, 1});
  const Floats blue{0, 0, 200, 255, 0, 0, 200, 255, 0, 0, 200, 255};
  for (const Storage storage : {Storage::Mutable, Storage::Immutable}) {
    const TextureView target = make_texture(PixelFormat::Rgba8, 3, 1, blue, storage);
    draw(picture, target, {.blend = true});
    check_levels(stored_values(target), {128, 0, 100, 255, 0, 0, 200, 255, 0, 255, 0, 255});
    // The next drawing replaces again.
    draw(picture, target);
    CHECK(stored_values(target)[3] == 128);
  }
  const TextureView clear = make_texture(PixelFormat::Rgba16F, 3, 1);
  const Plan plan =
      engine.compile({}, {drawing(picture, {.alpha = 0.5F, .format = clear.format, .blend = true})});
  for (int run = 0; run < 2; ++run) plan.run({}, {clear});
  CHECK(stored_values(clear) == Floats{0.4375, 0, 0, 0.4375, 0, 0, 0, 0, 0, 0.75, 0, 0.75});

  const TextureView encoded = make_texture(PixelFormat::Srgb8Alpha8, 3, 1, blue);
  draw(picture, encoded, {.blend = true});
  check_levels(stored_values(encoded), {188, 0, 146, 255, 0, 0, 200, 255, 0, 255, 0, 255});
}

TEST_CASE("drawings and YUV take every layout") {
  const Host host;
  const Engine engine = Host::attach();
  const Floats pixels = varied_bytes(2 * 6 * 4);
  const Tensor picture = byte_tensor(engine, {2, 6, 4}, pixels);
  const Tensor planar = unsqueeze(transpose(picture, {2, 0, 1}), {0}).eval();
  const TextureView target = make_texture(PixelFormat::Rgba8, 6, 2);
  CHECK(count_passes(engine, [&] { draw(planar, target); }) == 1);
  CHECK(stored_values(target) == pixels);
  for (const int plane : {0, 1}) {
    const Values want = values_of(to_yuv(picture, YuvFormat::Nv12)[plane]);
    CHECK(values_of(to_yuv(planar, YuvFormat::Nv12)[plane]) == want);
    CHECK(values_of(to_yuv(squeeze(planar, {0}), YuvFormat::Nv12, {.layout = ImageLayout::Chw})[plane]) ==
          want);
  }
  CHECK_ERROR(drawing(concat({planar, planar})), InvalidArgument, "2 pictures");
}

TEST_CASE("a run may leave a target out") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor level = engine.state(ones(engine, {1, 1}, DType::UInt8));
  const Plan plan = engine.compile({}, {drawing(level), drawing(level)}, {.updates = {{level, level + 1}}});
  const TextureView encoder = make_texture(PixelFormat::R8, 1, 1);
  float frame = 0;
  for (const FramebufferView& preview : {no_target, FramebufferView{.width = 640, .height = 0}}) {
    plan.run({}, {preview, encoder});
    CHECK(stored_values(encoder) == Floats{++frame});
  }
  CHECK_ERROR(plan.run({}, {TextureView{encoder.name}, encoder}), InvalidArgument, "0x0");
}

TEST_CASE("a state can be set, and carried to a plan of another size") {
  const Host host;
  const Engine engine = Host::attach();
  const auto counter = [&](std::int64_t size) {
    const Tensor state = engine.state(zeros(engine, {size}));
    return std::pair(state, engine.compile({}, {}, {.updates = {{state, state + 1}}}));
  };
  const auto [small, small_plan] = counter(2);
  const auto [large, large_plan] = counter(4);
  const Tensor given = engine.tensor({2}, {10.0F, 20.0F}).eval();
  small_plan.set_state(small, given);
  small_plan.run({}, {}, 3);
  CHECK(values_of(given) == Values{10, 20});
  large_plan.set_state(
      large, resize(small_plan.state(small), {.sizes = {4}, .interpolation = Interpolation::Nearest}));
  large_plan.run();
  large_plan.set_state(large, large_plan.state(large));
  large_plan.run({}, {}, 2);
  CHECK(values_of(large_plan.state(large)) == Values{16, 16, 26, 26});

  CHECK_ERROR(large_plan.set_state(large, given), InvalidArgument, "[4]", "[2]");
  CHECK_ERROR(large_plan.set_state(small, given), InvalidArgument, "not one of the plan's states");
  CHECK(values_of(large_plan.state(large)) == Values{16, 16, 26, 26});
  large_plan.reset();
  CHECK(values_of(large_plan.state(large)) == Values(4, 0));
}

TEST_CASE("a tensor goes into the host's buffer, and touches no other byte") {
  const Host host;
  EngineOptions options = engine_options();
  options.limits.texture_size = 16;
  const Engine engine = Host::attach(options);
  constexpr int count = 3 * 201;
  Floats contents(count + 5, -1);
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glBufferData(GL_ARRAY_BUFFER, std::ssize(contents) * 4, contents.data(), GL_DYNAMIC_DRAW);

  const Tensor vertices = counting(engine, {201, 3}) + 1;
  vertices.copy_to({buffer, 8});
  CHECK(engine.statistics().downloads == 0);
  CHECK_ERROR(vertices.copy_to({buffer, 24}), InvalidArgument, "2412 bytes", "2432");
  CHECK_ERROR(vertices.copy_to({buffer + 1}), InvalidArgument, "does not exist");
  CHECK_ERROR(cast(vertices, DType::Int64).copy_to({buffer}), InvalidArgument, "int64");
  Floats want = contents;
  for (int i = 0; i < count; ++i) want[2 + i] = static_cast<float>(i + 1);
  std::memcpy(contents.data(),
              glMapBufferRange(GL_ARRAY_BUFFER, 0, std::ssize(contents) * 4, GL_MAP_READ_BIT),
              contents.size() * 4);
  CHECK(contents == want);
}

TEST_CASE("points reach every layer, also in slices", "[float32]") {
  const Host host;
  EngineOptions options = engine_options();
  options.limits.texture_size = 16;
  options.limits.array_layers = 256;
  options.pass_budget = 1e6;
  const Engine engine = Host::attach(options);
  constexpr int bins = 3001;
  const Tensor counts = bincount(mod(arange(engine, 0, 30 * bins), bins), bins);
  CHECK(count_passes(engine, [&] { counts.eval(); }) == 2);
  CHECK(values_of(counts) == Values(bins, 30));
}

TEST_CASE("trying the passes of a deferred plan changes no result") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor frame = engine.image_input({.width = 2, .height = 1});
  const Tensor gain = engine.scalar_input();
  const Tensor total = engine.state(ones(engine, frame.shape()));
  const auto doubled = [](const Tensor&, const std::vector<Tensor>& carried) {
    return LoopValues{{carried[0] * 2}, carried};
  };
  const LoopValues loop = iterate(engine, 2, {total}, doubled);
  const Tensor next = loop.carried[0] + sum(loop.stacked[0], {0}) + frame * gain;
  const Plan plan = engine.compile({frame, gain}, {drawing(cast(next, DType::UInt8))},
                                   {.updates = {{total, next}}, .deferred = true});
  while (!plan.prepare({})) {
  }
  CHECK(values_of(plan.state(total)) == Values(8, 1));
  const TextureView target = make_texture(PixelFormat::Rgba8, 2, 1);
  plan.run({make_texture(PixelFormat::Rgba8, 2, 1, Floats(8, 10)), 2.0F}, {target});
  CHECK(stored_values(target) == Floats(8, 27));
}

}  // namespace
}  // namespace tessera::testing
