// Plans for devices that are not there.

#include <algorithm>
#include <optional>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>
#include <tessera/unstable/placement.hpp>

#include "engine/gl/drivers.hpp"
#include "engine/run/core.hpp"
#include "engine/run/evaluate.hpp"
#include "ops/support/schedules.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using unstable::PassInfo;

DeviceProfile made_up(DeviceClass kind) { return {.kind = kind, .limits = generous_limits}; }

Plan plan_of(const Tensor& x, const Tensor& y) { return x.engine().compile({x}, {y}, {.deferred = true}); }

/// A convolution, a sum and a softmax, of which each has a table of schedules.
std::vector<PassInfo> network_passes(const DeviceProfile& device) {
  const Engine engine = detail::Core::for_planning(device);
  const Tensor x = engine.input({1, 16, 320, 320});
  const Tensor features = relu(conv(x, filled(engine, {16, 16, 3, 3}, 1), {.padding = {{1, 1}}}));
  return unstable::passes(plan_of(x, softmax(sum(features, {1}))));
}

std::vector<std::string> sources(const std::vector<PassInfo>& passes) {
  std::vector<std::string> texts(passes.size());
  std::ranges::transform(passes, texts.begin(), &PassInfo::glsl);
  return texts;
}

TEST_CASE("the same graph and profile give the same plan, and each class its own") {
  using enum DeviceClass;
  for (const DeviceClass kind : {Software, Tiled, Integrated, Discrete})
    CHECK(sources(network_passes(made_up(kind))) == sources(network_passes(made_up(kind))));
  CHECK(sources(network_passes(made_up(Discrete))) != sources(network_passes(made_up(Software))));
  CHECK(sources(network_passes(made_up(Discrete))) != sources(network_passes(made_up(Tiled))));
}

TEST_CASE("a plan keeps to its profile's limits") {
  DeviceProfile device = made_up(DeviceClass::Discrete);
  CHECK(std::ranges::count(network_passes(device), Stage::Compute, &PassInfo::stage) > 0);
  device.limits.compute = false;
  device.limits.texture_size = 256;
  for (const PassInfo& pass : network_passes(device)) {
    CHECK(pass.stage == Stage::Fragment);
    CHECK(pass.glsl.starts_with("#version 300 es"));
    CHECK(std::max(pass.outputs.at(0).size.width, pass.outputs.at(0).size.height) <= 256);
  }
}

TEST_CASE("one graph is lowered for any device, and stays as it was") {
  const Engine engine = detail::Core::for_planning(made_up(DeviceClass::Software));
  const Tensor x = engine.input({4, 8192});
  const Tensor y = softmax(x);
  const detail::Request request{.wanted = {{detail::Access::node(y)}}};
  const auto kernels_for = [&](const DeviceProfile& device) {
    return std::ranges::count_if(detail::lower(request, {}, device).graph.vertices,
                                 [](const detail::Vertex& vertex) { return vertex.kernel != nullptr; });
  };
  DeviceProfile plain = made_up(DeviceClass::Integrated);
  plain.limits.compute = false;
  const auto without_compute = kernels_for(plain);
  CHECK(kernels_for(made_up(DeviceClass::Discrete)) < without_compute);
  CHECK(kernels_for(plain) == without_compute);
}

TEST_CASE("a composite op is one node until it is planned") {
  const Engine engine = detail::Core::for_planning(made_up(DeviceClass::Tiled));
  const Tensor x = engine.input({8, 64});
  const Tensor y = layer_norm(x);
  const detail::Operation& operation = *detail::Access::node(y)->operation;
  CHECK(operation.op->name() == "layer_norm");
  CHECK(detail::Access::node(operation.inputs.at(0)) == detail::Access::node(x));
  CHECK(unstable::passes(plan_of(x, y)).size() > 1);
}

TEST_CASE("a quirk's answer is only in the shaders of a device that has it") {
  DeviceProfile device = made_up(DeviceClass::Discrete);
  device.choices.stage = Stage::Fragment;
  for (const bool has_quirk : {false, true}) {
    device.quirks.drops_cancelled_samplers = has_quirk;
    device.quirks.assumes_finite_numbers = !has_quirk;
    for (const PassInfo& pass : network_passes(device)) {
      CHECK((pass.glsl.find("textureSize") != std::string::npos) == has_quirk);
      CHECK((pass.glsl.find("isnan(") != std::string::npos) == !has_quirk);
    }
  }
}

TEST_CASE("textures are reused along a chain, and not between tensors that are live together") {
  const Engine engine = detail::Core::for_planning(made_up(DeviceClass::Integrated));
  constexpr std::size_t layers = 300;
  constexpr std::size_t tensor_bytes = std::size_t{16} * 16 * 4;
  const Tensor x = engine.input({16, 16});
  const Tensor weights = filled(engine, {16, 16}, 1);
  std::vector<Tensor> down{x};
  for (std::size_t i = 0; i < layers; ++i) down.push_back(matmul(down.back(), weights));
  CHECK(unstable::memory(plan_of(x, down.back())).working_bytes <= 4 * tensor_bytes);

  Tensor up = down.back();
  for (std::size_t i = layers; i-- > 0;) up = matmul(up, down[i]);
  const unstable::PlanMemory memory = unstable::memory(plan_of(x, up));
  CHECK(memory.working_bytes >= layers * tensor_bytes);
  CHECK(memory.working_bytes <= memory.live_bytes * 3 / 2);
}

TEST_CASE("a plan for a device that is not there does not run") {
  const Engine engine = detail::Core::for_planning(made_up(DeviceClass::Tiled));
  const Tensor x = engine.input({4});
  CHECK_THROWS_AS(plan_of(x, relu(x)).run({filled(engine, {4}, 1)}), Error);
}

TEST_CASE("drivers' strings name a class") {
  using enum DeviceClass;
  const auto [vendor, renderer, kind] = GENERATE(table<std::string, std::string, DeviceClass>({
      {"Mesa", "llvmpipe (LLVM 15.0.6, 256 bits)", Software},
      {"Google Inc.", "ANGLE (Google, Vulkan 1.3.0 (SwiftShader Device))", Software},
      {"ARM", "Mali-G52", Tiled},
      {"Panfrost", "Mali-G52 (Panfrost)", Tiled},
      {"Qualcomm", "Adreno (TM) 640", Tiled},
      {"freedreno", "FD630", Tiled},
      {"Imagination Technologies", "PowerVR Rogue GE8320", Tiled},
      {"Broadcom", "V3D 4.2", Tiled},
      {"Google Inc. (Apple)", "ANGLE (Apple, ANGLE Metal Renderer: Apple M2, Unspecified Version)", Tiled},
      {"Intel", "Mesa Intel(R) UHD Graphics 620", Integrated},
      {"AMD", "AMD Radeon Graphics (renoir, LLVM 15.0.6)", Integrated},
      {"NVIDIA Corporation", "NVIDIA Tegra Orin (nvgpu)/integrated", Integrated},
      {"NVIDIA Corporation", "NVIDIA H100 80GB HBM3/PCIe/SSE2", Discrete},
      {"Google Inc. (NVIDIA)", "ANGLE (NVIDIA, NVIDIA GeForce RTX 3060 Direct3D11 vs_5_0 ps_5_0)", Discrete},
  }));
  INFO(renderer);
  const gl::Driver driver = gl::recognise({vendor, renderer});
  CHECK(driver.kind == kind);
  CHECK(driver.quirks.assumes_finite_numbers == (renderer.find("Metal") != std::string::npos));
}

TEST_CASE("an unknown driver gets the strictest class and every quirk's answer") {
  const gl::Driver driver = gl::recognise({"Vivante Corporation", "Vivante GC7000"});
  DeviceProfile device = made_up(driver.kind);
  device.quirks = driver.quirks;
  CHECK(driver.kind == DeviceClass::Tiled);
  // All but the one whose answer is wrong on other drivers.
  CHECK_FALSE(device.quirks.spoils_special_halves);
  CHECK_FALSE(device.quirks.samples_faster_than_it_fetches);
  CHECK(unstable::quirks(detail::Core::for_planning(device)).size() == sizeof(Quirks) - 2);
}

TEST_CASE("a table cannot prefer a schedule that it lacks") {
  ops::Schedules schedules{{.name = "rows"}, {.name = "tiles"}};
  ops::prefer(schedules, "tiles");
  CHECK(schedules.front().name == "tiles");
  CHECK_ERROR(ops::prefer(schedules, "tile"), InvalidArgument, "'tile'");
}

TEST_CASE("a kernel can capture plain values alone") {
  struct Holder {
    const int* data;
  };
  int number = 1;
  const auto by_value = [number, shape = Shape{2, 3}] { return number + shape[0]; };
  const auto by_reference = [&number] { return number; };
  const auto by_pointer = [data = &number] { return *data; };
  const auto nested = [holder = Holder{&number}] { return *holder.data; };
  const auto by_view = [text = std::string_view("a")] { return text.size(); };
  CHECK(glsl::PlainValue<decltype(by_value)>);
  CHECK_FALSE(glsl::PlainValue<decltype(by_reference)>);
  CHECK_FALSE(glsl::PlainValue<decltype(by_pointer)>);
  CHECK_FALSE(glsl::PlainValue<decltype(nested)>);
  CHECK_FALSE(glsl::PlainValue<decltype(by_view)>);
}

}  // namespace
}  // namespace tessera::testing
