#pragma once

#include <string>

#include <tessera/engine.hpp>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {

/// $XDG_CACHE_HOME/tessera, or ~/.cache/tessera, or nothing for a user without a home.
std::string default_cache_dir();

/// What the flags that every command takes ask for.
struct EngineSettings {
  EngineOptions options{.cache_dir = default_cache_dir()};
  HeadlessOptions headless;
  std::string variant;
  bool require_gpu = false;
};

/// The flags write into `settings`, which must outlive them.
FlagGroup engine_flags(EngineSettings& settings);

/// A headless engine with these settings.
Engine open_engine(const EngineSettings& settings);
/// Applies `--variant` and `--require-gpu` to an engine that was attached with `settings.options`.
void configure(const Engine& engine, const EngineSettings& settings);

/// Throws `UsageError` if a variant was asked for and no pass of the plan has it.
void check_variant(const Plan& plan, const std::string& variant);

/// The renderer and its version in one line, which says so when the renderer is software.
std::string describe(const DeviceInfo& device);

/// As `--device-class` takes it.
std::string name_of(DeviceClass kind);

}  // namespace tessera::pipeline
