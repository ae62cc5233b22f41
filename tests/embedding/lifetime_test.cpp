// Render loops, threads and teardown.

#include <algorithm>
#include <functional>
#include <optional>
#include <thread>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/embedding/spied_engine.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

/// One of each handle, all holding GL objects.
struct Handles {
  explicit Handles(const Engine& engine)
      : tensor((engine.tensor({2}, {1.0F, 2.0F}) + 1).eval()),
        readback(tensor.read_async()),
        lent(tensor.lend()) {
    const Tensor x = engine.input({2});
    plan = engine.compile({x}, {x + 1});
    CHECK(plan.run({tensor})[0].read<float>() == Floats{3, 4});
  }

  void check_all_throw(ErrorCode code) const {
    for (const std::function<void()>& call : std::vector<std::function<void()>>{
             [&] { static_cast<void>(tensor.read<float>()); }, [&] { (tensor + 1).eval(); },
             [&] { static_cast<void>(readback.ready()); }, [&] { static_cast<void>(readback.get()); },
             [&] { plan.run({tensor}); }}) {
      const std::string mismatch = error_mismatch(call, code);
      INFO(mismatch);
      CHECK(mismatch.empty());
    }
  }

  Tensor tensor;
  Readback readback;
  LentTexture lent;
  Plan plan;
};

TEST_CASE("a frame creates nothing and waits for nothing", "[float32]") {
  const Host host;
  const Spy spy;
  const Engine engine = attach_through_spy();
  const TextureView source = make_texture(PixelFormat::R32F, 1, 1, {2});
  const TextureView target = make_texture(PixelFormat::R32F, 1, 1);
  const Tensor frame = engine.image_input({1, 1, PixelFormat::R32F});
  const Tensor gain = engine.scalar_input();
  const Tensor total = engine.state(zeros(engine, frame.shape()));
  const Tensor next = total + frame * gain;
  const Plan plan = engine.compile({frame, gain}, {drawing(next, {.format = PixelFormat::R32F}), next},
                                   {.updates = {{total, next}}});
  const int objects = spy.objects_created;
  for (int i = 1; i <= 100; ++i) plan.run({source, static_cast<float>(i)}, {target});
  CHECK(spy.objects_created == objects);
  CHECK(spy.waits == 0);
  CHECK(spy.readbacks == 0);
  CHECK(stored_values(target) == Floats{10100});
}

TEST_CASE("a plan has barriers where a pass needs an earlier one, and before the host goes on") {
  const Host host;
  SKIP_UNLESS(has_version(31, 43), "no compute shaders");
  Spy spy;
  for (const auto& [stage, commands] : {std::pair{Stage::Compute, "|cc|c|"}, {Stage::Fragment, "ddd"}}) {
    EngineOptions options = engine_options({.stage = stage});
    options.device_class = DeviceClass::Discrete;
    const Engine engine = attach_through_spy(options);
    const Tensor x = engine.input({4, 4});
    const Tensor y = engine.input({4, 4});
    const Plan plan = engine.compile({x, y}, {matmul(matmul(x, y), matmul(y, x))});
    const Tensor one = engine.tensor({4, 4}, Floats(16, 1)).eval();
    plan.run({one, one});
    spy.commands.clear();
    const Tensor product = plan.run({one, one})[0];
    CHECK(spy.commands == commands);
    CHECK(product.read<float>() == Floats(16, 64));
  }
}

TEST_CASE("an asynchronous read is polled to its end without a wait") {
  const Host host;
  const Spy spy;
  const Engine engine = attach_through_spy();
  const Readback readback = (engine.tensor({2}, {1.0F, 2.0F}) + 1).read_async();
  while (!readback.ready()) std::this_thread::yield();
  CHECK(spy.waits == 0);
  CHECK(readback.get().values<float>() == Floats{2, 3});
}

TEST_CASE("a deferred plan compiles a shader at a time", "[float32]") {
  const Host host;
  const Spy spy;
  const Engine engine = attach_through_spy();
  const int calls = spy.calls;
  const Tensor x = engine.input({2});
  const Plan plan = engine.compile({x}, {abs(floor(-x))}, {.fuse = false, .deferred = true});
  CHECK(spy.calls == calls);

  for (bool is_ready = false; !is_ready;) {
    const int links = spy.links;
    is_ready = plan.prepare({});
    CHECK(spy.links - links <= 1);
  }
  CHECK(spy.links == 3);
  CHECK(spy.waits == 0);
  CHECK(plan.run({engine.tensor({2}, {1.5F, -2.5F})})[0].read<float>() == Floats{2, 2});
  CHECK(spy.links == 3);
}

TEST_CASE("handles dropped on another thread make no GL call, and their memory comes back") {
  const Host host;
  const Spy spy;
  const Engine engine = attach_through_spy();
  std::optional<Handles> handles(engine);
  const int calls = spy.calls;
  std::thread([&] { handles.reset(); }).join();
  CHECK(spy.calls == calls);

  engine.trim();
  CHECK(engine.statistics().used_texture_bytes == 0);
  for (const std::string& object : spy.live_objects) {
    INFO(object);
    CHECK_FALSE(
        (object.starts_with("texture") || object.starts_with("buffer") || object.starts_with("fence")));
  }
}

TEST_CASE("close frees every GL object, also those that handles hold") {
  const Host host;
  const Spy spy;
  const Engine engine = attach_through_spy();
  const Handles handles(engine);
  CHECK_FALSE(spy.live_objects.empty());
  engine.close();
  CHECK(spy.live_objects.empty());

  const int calls = spy.calls;
  handles.check_all_throw(ErrorCode::EngineClosed);
  engine.close();
  CHECK(spy.calls == calls);
}

TEST_CASE("the last engine handle closes the engine") {
  const Host host;
  const Spy spy;
  const Handles handles(attach_through_spy());
  CHECK(spy.live_objects.empty());
  handles.check_all_throw(ErrorCode::EngineClosed);
}

TEST_CASE("abandon makes no GL call, then or later") {
  const Spy spy;
  int calls = 0;
  {
    std::optional<Host> host(std::in_place);
    const Engine engine = attach_through_spy();
    const Handles handles(engine);
    host.reset();
    calls = spy.calls;
    engine.abandon();
    handles.check_all_throw(ErrorCode::EngineClosed);
  }
  CHECK(spy.calls == calls);
}

TEST_CASE("two engines share a context") {
  const Host host;
  const Engine first = Host::attach();
  const Engine second = Host::attach();
  const Handles of_first(first);
  const Handles of_second(second);
  CHECK_ERROR(of_first.tensor + of_second.tensor, InvalidArgument, "engine");

  const TextureView between = make_texture(PixelFormat::R32F, 2, 1);
  draw(reshape(of_first.tensor, {1, 2}), between);
  first.close();
  CHECK(second.snapshot(between).read<float>() == Floats{2, 3});
  CHECK(of_second.plan.run({of_second.tensor})[0].read<float>() == Floats{3, 4});
}

TEST_CASE("with the wrong context current, calls are refused and touch nothing", "[window-system]") {
  const Host host;
  const Spy spy;
  std::optional<Engine> engine = attach_through_spy();
  const Handles handles(*engine);
  const Host other;
  int calls = spy.calls;
  handles.check_all_throw(ErrorCode::WrongContext);
  CHECK_ERROR(engine->close(), WrongContext, "current");
  CHECK(spy.calls == calls);

  host.make_current();
  CHECK(handles.tensor.read<float>() == Floats{2, 3});
  other.make_current();
  calls = spy.calls;
  engine.reset();
  CHECK(spy.calls == calls);
}

TEST_CASE("attach needs a loader and a current context") {
  const Host host;
  CHECK_ERROR(Engine::attach({}), InvalidArgument, "load_gl");
  CHECK_ERROR(Engine::attach({.load_gl = [](const char*) { return nullptr; }}), NoDevice, "context");
  host.release();
  CHECK_ERROR(Host::attach(), NoDevice, "current");
}

}  // namespace
}  // namespace tessera::testing
