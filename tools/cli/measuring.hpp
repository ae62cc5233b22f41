#pragma once

// What `tessera profile`, `tune` and `bench` share.

#include <string>
#include <vector>

#include <tessera/io.hpp>

#include "tools/bench/bench.hpp"
#include "tools/pipeline/engine_flags.hpp"
#include "tools/pipeline/pipeline.hpp"

namespace tessera::cli {

using namespace pipeline;
using bench::PlanCase;

/// Steps over one input, and how often to time them.
struct MeasureOptions {
  EngineSettings engine;
  Recipe recipe;
  std::vector<std::string> inputs;
  io::DecodeOptions decode;
  int runs = 7;
};

/// A command's `own` flags, and then those that write into `options`.
std::vector<FlagGroup> measuring_flags(MeasureOptions& options, std::vector<Flag> own);
Flag only_flag(bench::BenchOptions& cases);
Flag large_flag(bench::BenchOptions& cases);

PlanCase load_case(const Engine& engine, const MeasureOptions& options);
/// Of each pass. The first run is left out, since some drivers only compile then.
std::vector<double> median_milliseconds(const Plan& plan, const PlanCase& work, int runs);

}  // namespace tessera::cli
