#include <memory>

#include "tools/cli/commands.hpp"
#include "tools/cli/measuring.hpp"

namespace tessera::cli {

Command bench_command() {
  struct Options {
    EngineSettings engine;
    bench::BenchOptions cases;
  };
  const auto options = std::make_shared<Options>();
  bench::BenchOptions& cases = options->cases;
  return {
      .name = "bench",
      .summary = "Time standard cases, and check their results",
      .examples = R"(Examples:
  tessera bench --only transpose_2d,tile --json
  tessera bench --model net.onnx --input image=1x3x224x224)",
      .groups = {{"",
                  {only_flag(cases), large_flag(cases),
                   switch_flag("--json", "Print name, firstMs and medianMs as JSON", cases.json),
                   switch_flag("--list", "Name the cases and run none", cases.list),
                   switch_flag("--plans", "Print each case's passes, shaders and texture bytes, and run none",
                               cases.plans),
                   integer_flag("--scale", "About N times the work in each case", cases.scale, 1),
                   text_flag("--model", "FILE", "Time this model in place of the cases", cases.model),
                   list_flag("--input", "NAME=SHAPE", "The shape of one of the model's inputs", cases.inputs),
                   text_flag("--portrait-model", "FILE.onnx", "sinet_portrait, for the case background_blur",
                             cases.portrait_model)}},
                 engine_flags(options->engine)},
      .run = [options] { return bench::run_bench(open_engine(options->engine), options->cases); }};
}

}  // namespace tessera::cli
