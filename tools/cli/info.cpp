// `tessera info` and `tessera ops`.

#include <memory>

#include <tessera/unstable/inspect.hpp>

#include "tools/cli/commands.hpp"
#include "tools/pipeline/engine_flags.hpp"
#include "tools/pipeline/model_step.hpp"
#include "tools/pipeline/op_step.hpp"

namespace tessera::cli {

void print_device(const Engine& engine) {
  const DeviceInfo& device = engine.device();
  const Limits& limits = device.limits;
  const auto row = [](std::string_view name, const auto& value) { fmt::print("  {:<20}{}\n", name, value); };
  const auto yes_or_no = [](bool holds) { return holds ? "yes" : "no"; };
  row("renderer", device.renderer);
  row("vendor", device.vendor);
  row("version", device.version);
  row("class", name_of(device.device_class));
  const std::vector<std::string> quirks = unstable::quirks(engine);
  row("quirks", quirks.empty() ? "none" : join(quirks, ", "));
  row("pass budget", fmt::format("{} GFLOP", device.pass_budget / 1e9));
  row("float32 targets", yes_or_no(limits.float32_targets));
  row("float16 targets", yes_or_no(limits.float16_targets));
  row("texture size", limits.texture_size);
  row("array layers", limits.array_layers);
  row("texture units", limits.texture_units);
  row("draw buffers", limits.draw_buffers);
  row("uniform vectors", limits.uniform_vectors);
  row("compute shaders", yes_or_no(limits.compute));
  if (limits.compute) {
    row("group invocations", limits.group_invocations);
    row("shared memory", fmt::format("{} bytes", limits.shared_memory_bytes));
    row("image units", limits.image_units);
  }
  row("memory budget", fmt::format("{} MiB", engine.options().memory_budget_bytes >> 20));
}

namespace {

int print_devices(const EngineSettings& settings) {
  const std::vector<HeadlessDevice> devices = headless_devices();
  const Engine engine = open_engine(settings);
  fmt::print("Devices\n");
  for (const HeadlessDevice& device : devices) {
    fmt::print("  {}  {}{}{}{}\n", device.index, device.renderer, device.software ? "  software" : "",
               device.cuda_index < 0 ? "" : fmt::format("  cuda:{}", device.cuda_index),
               device.uuid.empty() ? "" : "  " + device.uuid);
  }

  fmt::print("\nIn use\n");
  print_device(engine);
  fmt::print("  {:<20}{}\n", "cache",
             engine.options().cache_dir.empty() ? "none" : engine.options().cache_dir);
  if (engine.device().software)
    fmt::print("\nThis is a software renderer: it runs on the CPU, far slower than a GPU.\n");
  return exit_done;
}

}  // namespace

Command info_command() {
  struct Options {
    EngineSettings engine;
    std::vector<std::string> models;
  };
  const auto options = std::make_shared<Options>();
  return {.name = "info",
          .summary = "Show the devices and their limits, or a model's inputs and outputs",
          .examples = "Examples:\n  tessera info\n  tessera info --device cuda:1\n  tessera info net.onnx",
          .groups = {{"", {list_flag("MODEL", "", "An ONNX or TFLite file", options->models)}},
                     engine_flags(options->engine)},
          .run = [options] {
            if (options->models.size() > 1)
              fail_usage("info takes one model, not {}", options->models.size());
            return options->models.empty() ? print_devices(options->engine)
                                           : print_model_info(options->models[0]);
          }};
}

Command ops_command() {
  const auto settings = std::make_shared<EngineSettings>();
  return {.name = "ops",
          .summary = "List the ops that --op takes",
          .examples = "Example:\n  tessera ops | grep pool",
          .groups = {engine_flags(*settings)},
          .run = [settings] {
            fmt::print("{}", describe_ops());
            return exit_done;
          }};
}

}  // namespace tessera::cli
