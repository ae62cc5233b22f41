// The host's state neither reaches the engine's results nor changes.

#include <optional>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/embedding/host.hpp"
#include "tests/embedding/hostile_state.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

/// Runs statements, and checks that the state is then as in `hostile`.
#define KEEPS_STATE(...)                                            \
  do {                                                              \
    INFO(#__VA_ARGS__);                                             \
    __VA_ARGS__;                                                    \
    const std::string changed = changes(hostile, snapshot_state()); \
    INFO(changed);                                                  \
    CHECK(changed.empty());                                         \
  } while (false)

Floats counting(int count, float first, float step = 1) {
  Floats values(count);
  for (int i = 0; i < count; ++i) values[i] = first + step * static_cast<float>(i);
  return values;
}

void check_tensor_calls(const Engine& engine, const StateSnapshot& hostile) {
  // Values outside 0..1 show clamping, and so many of them spill into array layers.
  const Tensor x = engine.tensor({3, 701}, counting(2103, -5));
  const Floats plus_one = counting(2103, -4);
  const Tensor y = x + 1;
  KEEPS_STATE(x.eval());
  KEEPS_STATE(engine.eval({y}));
  CHECK(y.texture_size()->layers > 1);
  KEEPS_STATE(CHECK(y.read<float>() == plus_one));
  KEEPS_STATE(CHECK(y.read<float>({.through_rgba8 = true}) == plus_one));
  KEEPS_STATE(CHECK(y.lend().name != 0));

  Readback readback;
  KEEPS_STATE(readback = y.read_async());
  KEEPS_STATE(engine.finish());
  KEEPS_STATE(CHECK(readback.ready()));
  KEEPS_STATE(CHECK(readback.get().values<float>() == plus_one));

  const Tensor integers = engine.tensor({3}, {16777217, -2, 3});
  KEEPS_STATE(CHECK((integers + 1).read<int>() == std::vector{16777218, -1, 4}));

  KEEPS_STATE(CHECK(bincount(engine.tensor({3}, {4, 0, 4}), 9).read<int>() ==
                    std::vector{1, 0, 0, 0, 2, 0, 0, 0, 0}));
  GLint buffer = 0;
  glGetIntegerv(GL_ARRAY_BUFFER_BINDING, &buffer);
  KEEPS_STATE(integers.copy_to({static_cast<GLuint>(buffer)}));

  // Rows of 12 bytes show the alignment.
  const Tensor bytes = byte_tensor(engine, {3, 3, 4}, counting(36, 1));
  KEEPS_STATE(CHECK(as_floats(to_image(bytes + 1).read_array()) == counting(36, 2)));

  const CustomKernel two_outputs({.name = "both",
                                  .inputs = {{"x"}},
                                  .outputs = {{"less"}, {"more"}},
                                  .source = "void main() { less = x_near(0) - 1.0; more = x + 1.0; }"});
  const std::vector<Tensor> both = two_outputs({engine.tensor({5}, counting(5, 2))});
  KEEPS_STATE(engine.eval(both));
  CHECK(both[0].read<float>() == counting(5, 1));
  CHECK(both[1].read<float>() == counting(5, 3));

  const CustomKernel broken(
      {.name = "broken", .inputs = {{"x"}}, .outputs = {{"y"}}, .source = "void main() { y = z; }"});
  KEEPS_STATE(CHECK_ERROR(broken({x})[0].eval(), ShaderCompile, "broken:1"));
}

void check_plan_calls(const Engine& engine, const StateSnapshot& hostile, const TextureView& source,
                      const Floats& pixels, const Target& target) {
  const Tensor frame = engine.image_input({.width = source.width, .height = source.height});
  const Tensor total = engine.state(zeros(engine, frame.shape()));
  const Tensor next = total + cast(frame, DType::Float32);
  const auto compile = [&](bool deferred) {
    return engine.compile({frame}, {next, drawing(frame)},
                          {.updates = {{total, next}}, .deferred = deferred});
  };
  Plan plan;
  KEEPS_STATE(plan = compile(true));
  for (bool is_ready = false; !is_ready;) KEEPS_STATE(is_ready = plan.prepare({}));
  KEEPS_STATE(plan = compile(false));
  KEEPS_STATE(CHECK(plan.run({source}, {target})[0].read<float>() == pixels));
  KEEPS_STATE(CHECK(plan.state(total).read<float>() == pixels));
  KEEPS_STATE(CHECK(unstable::profile(plan, {source}, {target}).size() == unstable::passes(plan).size()));
  KEEPS_STATE(CHECK_FALSE(unstable::capture(plan, {source}, {target}).empty()));
  KEEPS_STATE(plan.start({source}));
  for (bool is_done = false; !is_done;) KEEPS_STATE(is_done = plan.advance(0));
  KEEPS_STATE(plan.finish({target}));
  KEEPS_STATE(plan.set_state(total, ones(engine, total.shape())));
  KEEPS_STATE(plan.reset());
  KEEPS_STATE(CHECK(plan.state(total).read<float>() == Floats(pixels.size())));
}

void check_every_call(const HostOptions& host_options, Stage stage) {
  const Host host(host_options);
  constexpr int size = Host::window_size;
  const Floats pixels = varied_bytes(size * size * 4);
  const TextureView source = make_texture(PixelFormat::Rgba8, size, size, pixels);
  const TextureView drawn = make_texture(PixelFormat::Srgb8Alpha8, size, size);
  const TextureView attached = make_texture(PixelFormat::Rgba8, size, size);
  const FramebufferView framebuffer = make_framebuffer(attached);
  const TextureView from_plan = make_texture(PixelFormat::Rgba8, size, size);
  set_hostile_state();
  const StateSnapshot hostile = snapshot_state();

  EngineOptions options = engine_options({.stage = stage});
  options.limits.texture_size = 16;
  options.log = [](std::string_view message) { FAIL_CHECK(std::string(message)); };
  std::optional<Engine> engine;
  KEEPS_STATE(engine = Host::attach(options));
  check_tensor_calls(*engine, hostile);
  check_plan_calls(*engine, hostile, source, pixels, from_plan);

  Tensor picture;
  KEEPS_STATE(picture = engine->snapshot(source));
  KEEPS_STATE(CHECK(as_floats(picture.read_array()) == pixels));
  KEEPS_STATE(draw(picture, drawn));
  KEEPS_STATE(draw(picture, framebuffer));
  KEEPS_STATE(draw(picture, framebuffer, {.alpha = 0, .blend = true}));
  KEEPS_STATE(engine->trim());
  KEEPS_STATE(engine->release_thread());
  CHECK(engine->statistics().passes > 0);
  KEEPS_STATE(engine->close());

  // Another context reads the targets, since this one is in no state to.
  glFinish();
  const Host reader({.compatibility = host_options.compatibility, .shares_with = &host});
  CHECK(stored_values(drawn) == pixels);
  CHECK(stored_values(attached) == pixels);
  CHECK(stored_values(from_plan) == pixels);
}

bool host_has_compute() {
  const Host host;
  return has_version(31, 43);
}

GLint current_program() {
  GLint program = 0;
  glGetIntegerv(GL_CURRENT_PROGRAM, &program);
  return program;
}

void run_one_pass(const Engine& engine) {
  CHECK(read_computed(engine.tensor({2}, {1.0F, 2.0F}) + 1).values<float>() == Floats{2, 3});
}

TEST_CASE("every call works under hostile state and keeps it", "[float32][window-system]") {
  check_every_call({}, Stage::Fragment);
  if (host_has_compute()) check_every_call({}, Stage::Compute);
}

TEST_CASE("the same holds in the compatibility profile", "[compatibility]") {
  check_every_call({.compatibility = true}, Stage::Fragment);
}

TEST_CASE("the snapshot sees what the hostile state sets") {
  const Host host;
  const StateSnapshot fresh = snapshot_state();
  set_hostile_state();
  const std::string changed = changes(fresh, snapshot_state());
  for (const char* name : {"GL_CURRENT_PROGRAM", "GL_TRANSFORM_FEEDBACK_ACTIVE", "GL_SAMPLER_BINDING[15]",
                           "GL_COLOR_WRITEMASK", "GL_UNPACK_SKIP_IMAGES", "GL_VIEWPORT"}) {
    INFO(name);
    CHECK(changed.find(name) != std::string::npos);
  }
}

TEST_CASE("bad textures and targets are refused, and the state is kept") {
  const Host host;
  const Floats pixels = varied_bytes(64);
  const TextureView source = make_texture(PixelFormat::Rgba8, 4, 4, pixels);
  const TextureView target = make_texture(PixelFormat::Rgba8, 4, 4, pixels);
  const TextureView wider = make_texture(PixelFormat::Rgba8, 6, 4);
  const TextureView floats = make_texture(PixelFormat::Rgba32F, 4, 4);
  const FramebufferView onto_source = make_framebuffer(source);
  FramebufferView incomplete{.width = 4, .height = 4};
  glGenFramebuffers(1, &incomplete.name);
  glBindFramebuffer(GL_FRAMEBUFFER, incomplete.name);
  TextureView integers{.width = 4, .height = 4};
  glGenTextures(1, &integers.name);
  glBindTexture(GL_TEXTURE_2D, integers.name);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8UI, 4, 4);
  const FramebufferView onto_integers = make_framebuffer(integers);
  set_hostile_state();
  const StateSnapshot hostile = snapshot_state();

  const Engine engine = Host::attach();
  const Tensor frame = engine.image_input({.width = 4, .height = 4});
  const Plan plan = engine.compile({frame}, {drawing(1 - from_image(frame))});
  const auto with = [&](TextureView view, const auto& change) {
    change(view);
    return view;
  };
  const TextureView missing{.name = 4321, .width = 4, .height = 4};
  const TextureView cube = with(source, [](TextureView& view) { view.target = GL_TEXTURE_CUBE_MAP; });
  const TextureView unknown =
      with(source, [](TextureView& view) { view.format = static_cast<PixelFormat>(99); });
  const TextureView outside = with(source, [](TextureView& view) { view.rect = Rect{1, 0, 4, 4}; });
  const TextureView negative = with(target, [](TextureView& view) { view.rect = Rect{0, 0, -1, 4}; });

  KEEPS_STATE(CHECK_ERROR(plan.run({missing}, {target}), InvalidArgument, "4321"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {missing}), InvalidArgument, "4321"));
  KEEPS_STATE(CHECK_ERROR(engine.snapshot(missing), InvalidArgument, "4321"));
  KEEPS_STATE(CHECK_ERROR(plan.run({cube}, {target}), Unsupported, "GL_TEXTURE_2D"));
  KEEPS_STATE(CHECK_ERROR(engine.snapshot(unknown), Unsupported, "format"));
  KEEPS_STATE(CHECK_ERROR(plan.run({floats}, {target}), InvalidArgument, "RGBA8", "RGBA32F"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {floats}), InvalidArgument, "8-bit", "RGBA32F"));
  KEEPS_STATE(CHECK_ERROR(plan.run({wider}, {target}), InvalidArgument, "6x4", "4x4"));
  KEEPS_STATE(CHECK_ERROR(plan.run({outside}, {target}), InvalidArgument, "4x4 at (1, 0)"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {negative}), InvalidArgument, "-1x4"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {incomplete}), InvalidArgument, "incomplete"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {FramebufferView{4321, 4, 4}}), InvalidArgument, "4321"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {source}), InvalidArgument, "both"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {onto_source}), InvalidArgument, "both"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {onto_integers}), InvalidArgument, "format", "8-bit"));
  const TextureView misstated = with(wider, [](TextureView& view) { view.width = 4; });
  KEEPS_STATE(CHECK_ERROR(plan.run({misstated}, {target}), InvalidArgument, "6x4"));
  KEEPS_STATE(CHECK_ERROR(plan.run({integers}, {target}), InvalidArgument, "format"));
  KEEPS_STATE(CHECK_ERROR(plan.run({source}, {integers}), InvalidArgument, "format"));

  CHECK(as_floats(engine.snapshot(source).read_array()) == pixels);
  CHECK(as_floats(engine.snapshot(target).read_array()) == pixels);
  plan.run({source}, {target});
  CHECK(as_floats(engine.snapshot(target).read_array())[0] == 255 - pixels[0]);
}

TEST_CASE("a texture of another kind is refused") {
  Host host;
  const Engine engine = Host::attach();
  const Tensor picture = zeros(engine, {4, 4});
  TextureView array{.width = 4, .height = 4};
  glGenTextures(1, &array.name);
  glBindTexture(GL_TEXTURE_2D_ARRAY, array.name);
  const StateSnapshot hostile = snapshot_state();
  KEEPS_STATE(CHECK_ERROR(engine.snapshot(array), InvalidArgument, "2D"));
  KEEPS_STATE(CHECK_ERROR(draw(picture, array), InvalidArgument, "2D"));
  // Only a failed binding tells what kind a texture is, and the debug callback hears of that.
  host.take_errors();
}

TEST_CASE("the host's pending errors go to the log") {
  Host host;
  std::vector<std::string> log;
  EngineOptions options = engine_options();
  options.log = [&](std::string_view message) { log.emplace_back(message); };
  const Engine engine = Host::attach(options);
  glEnable(GL_TRIANGLES);
  run_one_pass(engine);
  REQUIRE(log.size() == 1);
  CHECK(log[0].find("GL_INVALID_ENUM") != std::string::npos);
  CHECK(host.take_errors().size() == 1);
}

TEST_CASE("a program that is deleted while in use stays in use where pipelines exist") {
  const Host host;
  const Engine engine = Host::attach();
  const GLuint program = make_host_program();
  glUseProgram(program);
  glDeleteProgram(program);
  run_one_pass(engine);
  const bool has_pipelines = has_version(31, 41) || has_extension("GL_ARB_separate_shader_objects");
  CHECK(current_program() == (has_pipelines ? static_cast<GLint>(program) : 0));
  glUseProgram(0);
  CHECK(glIsProgram(program) == GL_FALSE);
}

TEST_CASE("a bound program pipeline stays in force", "[compatibility]") {
  const Host host({.compatibility = true});
  const char* source =
      "#version 410\nlayout(points) in; layout(points, max_vertices = 1) out; void main() {}";
  GLuint pipeline = 0;
  glGenProgramPipelines(1, &pipeline);
  glUseProgramStages(pipeline, GL_GEOMETRY_SHADER_BIT,
                     glCreateShaderProgramv(GL_GEOMETRY_SHADER, 1, &source));
  glBindProgramPipeline(pipeline);
  run_one_pass(Host::attach());
  GLint bound = 0;
  glGetIntegerv(GL_PROGRAM_PIPELINE_BINDING, &bound);
  CHECK(bound == static_cast<GLint>(pipeline));
  CHECK(current_program() == 0);
}

TEST_CASE("a lent texture that the host left bound does not come back to life") {
  const Host host;
  const Engine engine = Host::attach();
  const GLuint name = engine.tensor({2}, {1.0F, 2.0F}).lend().name;
  glBindTexture(GL_TEXTURE_2D, name);
  engine.close();
  CHECK(glIsTexture(name) == GL_FALSE);
}

TEST_CASE("a headless engine gives the thread back to the host", "[window-system][needs-es]") {
  SKIP_UNLESS(!profile().attaches, "this profile has no headless engines");
  const Host host;
  const StateSnapshot hostile = snapshot_state();
  KEEPS_STATE(CHECK_FALSE(headless_devices().empty()); REQUIRE(host.is_current()));
  KEEPS_STATE(run_one_pass(make_engine()); REQUIRE(host.is_current()));
}

}  // namespace
}  // namespace tessera::testing
