#include <cstdio>
#include <memory>

#include "tools/cli/commands.hpp"
#include "tools/pipeline/backend_case.hpp"
#include "tools/pipeline/engine_flags.hpp"

namespace tessera::cli {
namespace {

struct CheckSettings {
  std::vector<std::string> folders;
  Tolerance tolerance;
  EngineSettings engine;
};

Flag tolerance_flag(std::string name, std::string help, double& target) {
  return {std::move(name), "X", std::move(help), [&target](const std::string& text) {
            target = parse_number(text);
            if (target < 0) fail_usage("'{}' must not be negative", text);
          }};
}

int check(const CheckSettings& settings) {
  if (settings.folders.empty()) fail_usage("check needs a folder that holds model.onnx and test_data_set_0");
  const Engine engine = open_engine(settings.engine);
  fmt::print(stderr, "{}\n", describe(engine.device()));
  std::size_t failed = 0;
  for (const std::string& folder : settings.folders) {
    Comparison result;
    try {
      result = run_backend_case(engine, folder, settings.tolerance);
    } catch (const std::exception& error) {
      result.mismatch = error.what();
    }
    if (result.mismatch.empty()) {
      fmt::print("ok   {} (error {:.1e})\n", folder, result.error);
    } else {
      fmt::print("FAIL {}: {}\n", folder, result.mismatch);
      ++failed;
    }
    std::fflush(stdout);
  }
  fmt::print("{} passed, {} failed\n", settings.folders.size() - failed, failed);
  return failed == 0 ? exit_done : exit_failed;
}

}  // namespace

Command check_command() {
  const auto settings = std::make_shared<CheckSettings>();
  Tolerance& tolerance = settings->tolerance;
  const FlagGroup own{
      "Cases",
      {
          {"CASE_DIR", "DIR", "A folder with model.onnx or model.tflite, and test_data_set_N",
           [&folders = settings->folders](const std::string& folder) { folders.push_back(folder); }},
          tolerance_flag("--rtol", "An element may be off by atol + rtol * |want| (1e-3)", tolerance.rtol),
          tolerance_flag("--atol", "See --rtol (1e-5)", tolerance.atol),
          switch_flag("--relative-to-max",
                      "Every element of an output may be off by rtol * max|want| instead",
                      tolerance.relative_to_max),
      }};
  return {.name = "check",
          .summary = "Run models on the inputs in their folders, and compare the outputs",
          .examples =
              "Examples:\n"
              "  tessera check /usr/share/libonnx-testdata/data/node/test_conv_*\n"
              "  tessera check --relative-to-max my_model/",
          .groups = {own, engine_flags(settings->engine)},
          .run = [settings] { return check(*settings); }};
}

}  // namespace tessera::cli
