// Pretrained models against ONNX Runtime's outputs. They are in $TESSERA_SHARED_DIR/models, where that is
// set.

#include <tessera/unstable/inspect.hpp>
#include <tessera/unstable/model.hpp>

#include "tests/support/support.hpp"
#include "tools/pipeline/backend_case.hpp"

namespace tessera::testing {
namespace {

TEST_CASE("pretrained models match their references, within the bound on memory") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  const std::string name = GENERATE("espcn_x3", "lyt_net_lowlight", "mnist", "realesr_animevideov3_x4",
                                    "sinet_portrait", "tcmonodepth_small", "ultraface_rfb320", "yunet_n");
  INFO(name);
  const std::string folder = shared_folder() + "/models/" + name;
  const auto data = [&](const std::string& file) {
    return unstable::load_onnx_tensor(folder + "/test_data_set_0/" + file + ".pb");
  };

  const Engine engine = make_engine();
  const models::Network network(engine, models::Model::load(folder + "/model.onnx"));
  const Tensor picture = engine.tensor(data("input_0"));
  const Tensor input = engine.input(picture.shape());
  const std::vector<Tensor> pending = network.apply({input});
  const Plan plan = engine.compile({input}, {pending.begin(), pending.end()});
  const std::vector<Tensor> outputs = plan.run({picture});

  const unstable::PlanMemory memory = unstable::memory(plan);
  CAPTURE(memory.constant_bytes, memory.working_bytes, memory.live_bytes);
  // docs/layouts.md gives both bounds.
  const std::uint64_t halves = engine.device().device_class == DeviceClass::Tiled ? 4 : 3;
  CHECK(engine.statistics().peak_texture_bytes <= memory.constant_bytes + memory.live_bytes * halves / 2);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    CAPTURE(i);
    const Array want = data("output_" + std::to_string(i));
    const std::string mismatch =
        pipeline::compare(outputs[i].read_array(), want, {.rtol = 1e-3, .relative_to_max = true}).mismatch;
    INFO(mismatch);
    CHECK(mismatch.empty());
  }
}

}  // namespace
}  // namespace tessera::testing
