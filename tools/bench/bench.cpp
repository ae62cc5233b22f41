#include "bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include <tessera/unstable/inspect.hpp>

#include "measure.hpp"

namespace tessera::bench {

namespace {

constexpr int max_scale = 1000;

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(ErrorCode::InvalidArgument, "bench: " + message);
}

std::vector<Case> offered_cases(const BenchOptions& options) {
  require(options.scale >= 1 && options.scale <= max_scale,
          fmt::format("--scale is {}, but must lie in 1..{}", options.scale, max_scale));
  if (!options.model.empty()) {
    require(!options.large && options.scale == 1, "--large and --scale do not apply to --model; use --input");
    return model_cases(options.model, options.inputs);
  }
  require(options.inputs.empty(), "--input needs --model");
  const bool any_set = !options.only.empty() || (options.list && !options.large);
  std::vector<Case> cases;
  if (any_set || !options.large) cases = peer_cases(options.scale);
  if (any_set || options.large) {
    std::ranges::move(large_cases(options.scale), std::back_inserter(cases));
    std::ranges::move(pipeline_cases(options.scale), std::back_inserter(cases));
  }
  if (!options.portrait_model.empty()) cases.push_back(background_blur_case(options.portrait_model));
  return cases;
}

std::vector<Case> chosen_cases(const BenchOptions& options) {
  std::vector<Case> cases = offered_cases(options);
  for (const std::string& name : options.only) {
    require(std::ranges::count(cases, name, &Case::name) > 0,
            name == "background_blur" ? "background_blur needs --portrait-model"
                                      : fmt::format("there is no case '{}'; --list names them", name));
  }
  if (!options.only.empty()) {
    std::erase_if(cases, [&](const Case& one) { return std::ranges::count(options.only, one.name) == 0; });
  }
  return cases;
}

std::vector<Result> run_case(const Engine& engine, const Case& one) {
  std::vector<Result> results;
  try {
    results = one.run(engine);
  } catch (const Error& error) {
    results = {{.error = error.what()}};
  }
  for (Result& result : results) {
    if (result.name.empty()) result.name = one.name;
  }
  engine.trim();
  return results;
}

/// Thousand millions a second.
double giga_rate(double amount, const Result& result) { return amount / result.median_ms / 1e6; }

void print_heading(const Engine& engine) {
  fmt::print("{}, {}\n{:<24}{:>10}{:>11}{:>11}{:>11}{:>8}{:>9}\n", engine.device().renderer,
             engine.device().version, "case", "first ms", "median ms", "min ms", "submit ms", "passes",
             "rel err");
}

void print_row(const Result& result) {
  if (!result.error.empty()) {
    fmt::print("{:<24}FAILED: {}\n", result.name, result.error);
  } else {
    const std::string rate =
        result.flops > 0   ? fmt::format("{:10.1f} GFLOP/s", giga_rate(result.flops, result))
        : result.bytes > 0 ? fmt::format("{:10.1f} GB/s", giga_rate(result.bytes, result))
                           : "";
    fmt::print("{:<24}{:10.1f}{:11.4f}{:11.4f}{:11.4f}{:8}{:>9}{}\n", result.name, result.first_ms,
               result.median_ms, result.min_ms, result.submit_ms, result.passes,
               result.relative_error ? fmt::format("{:.0e}", *result.relative_error) : "-", rate);
  }
  std::fflush(stdout);
}

nlohmann::ordered_json to_json(const Engine& engine, const Result& result) {
  nlohmann::ordered_json entry{{"version", 1}, {"name", result.name}, {"renderer", engine.device().renderer}};
  if (!result.error.empty()) {
    entry["error"] = result.error;
    return entry;
  }
  entry.update({{"firstMs", result.first_ms},
                {"medianMs", result.median_ms},
                {"minMs", result.min_ms},
                {"submitMs", result.submit_ms},
                {"passes", result.passes},
                {"samples", result.samples},
                {"runsPerSample", result.runs_per_sample}});
  if (result.relative_error) entry["relError"] = *result.relative_error;
  if (result.bytes > 0) entry["gigabytesPerSecond"] = giga_rate(result.bytes, result);
  if (result.flops > 0) entry["gigaflopsPerSecond"] = giga_rate(result.flops, result);
  return entry;
}

void print_plan(const std::string& name, const Plan& plan) {
  const std::vector<unstable::PassInfo> passes = unstable::passes(plan);
  const unstable::PlanMemory memory = unstable::memory(plan);
  fmt::print("# {}: {} passes, {} constant bytes, {} working bytes\n", name, passes.size(),
             memory.constant_bytes, memory.working_bytes);
  for (const unstable::PassInfo& pass : passes) {
    fmt::print("## {} {} as {}:", pass.name, to_string(pass.shape), pass.variant);
    for (const std::string& op : pass.ops) fmt::print(" {}", op);
    for (const auto& layout : pass.inputs) fmt::print("\n// reads {}", to_string(layout));
    for (const auto& layout : pass.outputs) fmt::print("\n// writes {}", to_string(layout));
    fmt::print("\n{}\n", pass.glsl);
  }
}

}  // namespace

int run_bench(const Engine& engine, const BenchOptions& options) {
  const std::vector<Case> cases = chosen_cases(options);
  if (options.list) {
    for (const Case& one : cases) fmt::print("{}\n", one.name);
    return 0;
  }

  if (options.plans) {
    for_each_deferred_plan(engine, options, print_plan);
    return 0;
  }

  if (!options.json) print_heading(engine);
  auto report = nlohmann::ordered_json::array();
  bool failed = false;
  for (const Case& one : cases) {
    for (const Result& result : run_case(engine, one)) {
      failed = failed || !result.error.empty();
      report.push_back(to_json(engine, result));
      if (!options.json) print_row(result);
    }
  }
  if (options.json) fmt::print("{}\n", report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
  return failed ? 1 : 0;
}

void for_each_plan(const Engine& engine, const BenchOptions& options,
                   const std::function<void(const PlanCase&)>& visit) {
  for (const Case& one : chosen_cases(options)) {
    if (one.plan) visit(one.plan(engine));
  }
}

void for_each_deferred_plan(const Engine& engine, const BenchOptions& options,
                            const std::function<void(const std::string& name, const Plan&)>& visit) {
  for (const Case& one : chosen_cases(options)) {
    if (one.deferred) visit(one.name, one.deferred(engine));
  }
}

}  // namespace tessera::bench
