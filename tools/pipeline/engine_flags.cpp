#include "tools/pipeline/engine_flags.hpp"

#include <cstdlib>
#include <set>

#include <tessera/unstable/inspect.hpp>

namespace tessera::pipeline {

namespace {

constexpr const char* device_classes = "software|tiled|integrated|discrete";

}  // namespace

std::string name_of(DeviceClass kind) {
  return split(device_classes, '|').at(static_cast<std::size_t>(kind));
}

std::string default_cache_dir() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::string(cache) + "/tessera";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? std::string(home) + "/.cache/tessera" : "";
}

FlagGroup engine_flags(EngineSettings& settings) {
  EngineOptions& options = settings.options;
  return {
      "Engine",
      {
          text_flag("--device", "DEVICE", "An index from 'tessera info', a UUID, or cuda:N",
                    settings.headless.device),
          switch_flag("--require-gpu", "Refuse a software renderer", settings.require_gpu),
          choice_flag("--layout", "packed|unpacked", "How tensors lie in textures (packed)", options.layout),
          choice_flag("--precision", "f32|f16", "How floats are stored (f32)", options.precision),
          choice_flag("--arithmetic", "f32|f16", "How large products are computed (f32)", options.arithmetic),
          choice_flag("--stage", "auto|fragment|compute", "The kind of shader (auto)", options.stage),
          {"--device-class", device_classes, "Plan as for this kind of device (its own)",
           [&](const std::string& text) {
             options.device_class = static_cast<DeviceClass>(parse_choice(text, device_classes));
           }},
          {"--pass-budget", "GFLOP", "The most work in one draw or dispatch (by the class: 2 for tiled)",
           [&](const std::string& text) {
             const double gflop = parse_number(text);
             if (!(gflop >= 0.001)) fail_usage("'{}' is not a number of GFLOP from 0.001 up", text);
             options.pass_budget = gflop * 1e9;
           }},
          text_flag("--variant", "NAME", "Force this kernel variant on every pass that has it",
                    settings.variant),
          {"--memory-budget", "SIZE", "The most that textures may take, such as 512M (4G)",
           [&](const std::string& text) { options.memory_budget_bytes = parse_bytes(text); }},
          integer_flag("--max-texture-size", "Cap the width and height of textures",
                       options.limits.texture_size, 16),
          integer_flag("--host-threshold", "Ops on fewer elements run on the CPU (128)",
                       options.host_threshold, 0),
          text_flag("--cache-dir", "DIR", "For compiled shaders and tuning; '' keeps none (~/.cache/tessera)",
                    options.cache_dir),
      }};
}

Engine open_engine(const EngineSettings& settings) {
  Engine engine = Engine::headless(settings.options, settings.headless);
  configure(engine, settings);
  return engine;
}

void configure(const Engine& engine, const EngineSettings& settings) {
  if (settings.require_gpu && engine.device().software) {
    throw Error(ErrorCode::NoDevice,
                fmt::format("--require-gpu: {} is a software renderer; 'tessera info' lists the devices",
                            engine.device().renderer));
  }
  if (!settings.variant.empty()) unstable::force_variant(engine, "*", settings.variant);
}

void check_variant(const Plan& plan, const std::string& variant) {
  if (variant.empty()) return;
  std::set<std::string> offered;
  for (const unstable::PassInfo& pass : unstable::passes(plan))
    offered.insert(pass.variants.begin(), pass.variants.end());
  if (!offered.contains(variant)) {
    fail_usage("--variant: no pass has '{}'; they offer {}", variant,
               join({offered.begin(), offered.end()}, ", "));
  }
}

std::string describe(const DeviceInfo& device) {
  return fmt::format("{}, {}{}", device.renderer, device.version,
                     device.software ? " (software renderer)" : "");
}

}  // namespace tessera::pipeline
