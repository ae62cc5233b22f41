// The plans of the benchmark cases and the pretrained models for tiled GPUs, with no context.

#include <map>

#include <tessera/unstable/inspect.hpp>

#include "tests/support/made_up.hpp"
#include "tests/support/support.hpp"
#include "tools/bench/bench.hpp"

namespace tessera::testing {
namespace {

void check_tiled_rules(const bench::BenchOptions& options) {
  for (const TiledGpu& gpu : tiled_gpus()) {
    int plans = 0;
    bench::for_each_deferred_plan(gpu.engine, options, [&](const std::string& name, const Plan& plan) {
      const std::string broken = broken_tiled_rules(plan, gpu.has_shared_memory);
      INFO(name << " on " << gpu.description << ":\n" << broken);
      CHECK(broken.empty());
      ++plans;
    });
    CHECK(plans > 0);
  }
}

TEST_CASE("the benchmark cases keep to a tiled GPU's rules") {
  check_tiled_rules({});
  check_tiled_rules({.large = true});
}

TEST_CASE("the pretrained models keep to a tiled GPU's rules") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  const auto path_of = [](const std::string& name) {
    return shared_folder() + "/models/" + name + "/model.onnx";
  };
  const std::map<std::string, std::vector<std::string>> inputs{
      {"espcn_x3", {"input=1x1x224x224"}},
      {"lyt_net_lowlight", {"input_1=1x240x320x3"}},
      {"mnist", {}},
      {"realesr_animevideov3_x4", {"input=1x3x720x1280"}},
      {"sinet_portrait", {}},
      {"tcmonodepth_small", {}},
      {"ultraface_rfb320", {}},
      {"yunet_n", {"input=1x3x320x320"}}};
  for (const auto& [name, shapes] : inputs) {
    INFO(name);
    check_tiled_rules({.model = path_of(name), .inputs = shapes});
  }
  check_tiled_rules({.only = {"background_blur"}, .portrait_model = path_of("sinet_portrait")});
}

}  // namespace
}  // namespace tessera::testing
