// `tessera profile`, `tune` and `bench`.

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <set>

#include <tessera/unstable/inspect.hpp>

#include "tools/bench/bench.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/json.hpp"
#include "tools/pipeline/engine_flags.hpp"
#include "tools/pipeline/input.hpp"
#include "tools/pipeline/pipeline.hpp"

namespace tessera::cli {
namespace {

using bench::PlanCase;
using unstable::PassInfo;

struct Options {
  EngineSettings engine;
  Recipe recipe;
  std::vector<std::string> inputs;
  int runs = 7;
  std::string trace;
  bool show_glsl = false;
  bench::BenchOptions cases;
};

std::vector<FlagGroup> measuring_flags(Options& options, std::vector<Flag> own) {
  own.push_back(list_flag("INPUT", "", "An image or an .npy file", options.inputs));
  own.push_back(integer_flag("--runs", "Take the median of N runs (7)", options.runs, 1));
  std::vector<FlagGroup> groups = step_flags(options.recipe);
  groups.insert(groups.begin(), {"", std::move(own)});
  groups.push_back(engine_flags(options.engine));
  return groups;
}

Flag only_flag(bench::BenchOptions& cases) {
  return {"--only", "A,B", "Just these cases of 'tessera bench'", [&cases](const std::string& text) {
            std::ranges::copy(split(text, ','), std::back_inserter(cases.only));
          }};
}

Flag large_flag(bench::BenchOptions& cases) {
  return switch_flag("--large", "The cases for large GPUs", cases.large);
}

PlanCase load_case(const Engine& engine, const Options& options) {
  if (options.inputs.size() != 1) fail_usage("one INPUT is needed, not {}", options.inputs.size());
  const Pipeline steps(engine, options.recipe);
  Input input = load_input(options.inputs[0]);
  const Tensor data = engine.tensor(std::move(input.values));
  const Graph graph = steps.build(data, input.picture);
  return {options.inputs[0], [graph] { return graph.compile(); }, graph.arguments(data.eval())};
}

/// Of each pass. The first run is left out, since some drivers only compile then.
std::vector<double> median_milliseconds(const Plan& plan, const PlanCase& work, int runs) {
  std::vector<double> medians = unstable::profile(plan, work.arguments);
  std::vector<std::vector<double>> samples(medians.size());
  for (int run = 0; run < runs; ++run) {
    const std::vector<double> times = unstable::profile(plan, work.arguments);
    for (std::size_t pass = 0; pass < times.size(); ++pass) samples[pass].push_back(times[pass]);
  }
  for (std::size_t pass = 0; pass < medians.size(); ++pass) {
    std::ranges::sort(samples[pass]);
    medians[pass] = samples[pass][samples[pass].size() / 2];
  }
  return medians;
}

std::string_view stage_name(const PassInfo& pass) {
  return pass.stage == Stage::Compute ? "compute" : "fragment";
}

double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

void print_passes(const std::vector<PassInfo>& passes, const std::vector<double>& times) {
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  const auto print_figures = [&](const std::string& label, double ms, std::size_t bytes, double flops) {
    const double per_nanosecond = ms > 0 ? 1e-6 / ms : 0;
    fmt::print("{:>5} {:>9.3f} {:>5.1f} {:>9.2f} {:>8.1f} {:>8.1f}", label, ms,
               total > 0 ? 100 * ms / total : 0, mebibytes(bytes),
               static_cast<double>(bytes) * per_nanosecond, flops * per_nanosecond);
  };
  fmt::print("{:>5} {:>9} {:>5} {:>9} {:>8} {:>8}  {:<8}  {:<14} {:<22} {}\n", "pass", "ms", "%", "MiB",
             "GB/s", "GFLOP/s", "stage", "variant", "shape", "name (ops)");
  std::size_t bytes = 0;
  double flops = 0;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const PassInfo& pass = passes[i];
    print_figures(std::to_string(i), times[i], pass.bytes, pass.flops);
    fmt::print("  {:<8}  {:<14} {:<22} {} ({})\n", stage_name(pass), pass.variant, to_string(pass.shape),
               pass.name, join(pass.ops, " "));
    bytes += pass.bytes;
    flops += pass.flops;
  }
  print_figures("total", total, bytes, flops);
  fmt::print("\n");
}

/// In the Trace Event format, with the passes end to end.
std::string perfetto_trace(const DeviceInfo& device, const std::vector<PassInfo>& passes,
                           const std::vector<double>& times) {
  std::vector<std::string> events{
      fmt::format(R"({{"ph":"M","name":"thread_name","pid":1,"tid":1,"args":{{"name":{}}}}})",
                  json_string(device.renderer))};
  std::int64_t start_ns = 0;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const PassInfo& pass = passes[i];
    const auto duration_ns = static_cast<std::int64_t>(times[i] * 1e6);
    events.push_back(
        fmt::format(R"({{"ph":"X","name":{},"cat":"{}","pid":1,"tid":1,"ts":{:.3f},"dur":{:.3f},)"
                    R"("args":{{"ops":{},"shape":"{}","variant":{},"bytes":{},"flops":{}}}}})",
                    json_string(pass.name), stage_name(pass), static_cast<double>(start_ns) / 1000,
                    static_cast<double>(duration_ns) / 1000, json_string(join(pass.ops, " ")),
                    to_string(pass.shape), json_string(pass.variant), pass.bytes, pass.flops));
    start_ns += duration_ns;
  }
  return "{\"traceEvents\":[\n" + join(events, ",\n") + "\n]}\n";
}

int profile(const Options& options) {
  for (const std::string& input : options.inputs) refuse_same_file(options.trace, input);
  const Engine engine = open_engine(options.engine);
  const PlanCase work = load_case(engine, options);
  const Plan plan = work.compile();
  check_variant(plan, options.engine.variant);
  const std::vector<PassInfo> passes = unstable::passes(plan);
  const std::vector<double> times = median_milliseconds(plan, work, options.runs);
  fmt::print(stderr, "{}\n", describe(engine.device()));
  for (std::size_t i = 0; options.show_glsl && i < passes.size(); ++i) {
    fmt::print("// pass {}: {}\n{}\n", i, passes[i].name, passes[i].glsl);
  }
  print_passes(passes, times);
  const unstable::PlanMemory memory = unstable::memory(plan);
  fmt::print("textures: {:.2f} MiB of weights, {:.2f} MiB of working memory\n",
             mebibytes(memory.constant_bytes), mebibytes(memory.working_bytes));
  if (!options.trace.empty()) {
    const std::string trace = perfetto_trace(engine.device(), passes, times);
    io::write_file(options.trace, std::as_bytes(std::span(trace)));
  }
  return exit_done;
}

class Tuner {
 public:
  Tuner(Engine engine, int runs) : engine_(std::move(engine)), runs_(runs) {}

  /// Leaves the fastest variant of each pass forced.
  void tune(const PlanCase& work) {
    const Trial usual = measure(work);
    std::map<std::string, Timing> best = usual.timings;
    for (const std::string& variant : usual.variants) {
      for (const auto& [key, timing] : usual.timings) unstable::force_variant(engine_, key, variant);
      for (const auto& [key, timing] : measure(work).timings) {
        const auto found = best.find(key);
        if (found != best.end() && timing.variant == variant && timing.ms < found->second.ms)
          found->second = timing;
      }
    }
    force(best);
    const bool changed = std::ranges::any_of(best, [&](const auto& entry) {
      return entry.second.variant != usual.timings.at(entry.first).variant;
    });
    // A variant can be fast by leaving a change of layout to its neighbours, so the whole has to gain too.
    double tuned_ms = changed ? measure(work).total_ms : usual.total_ms;
    if (tuned_ms > usual.total_ms * least_gain) {
      force(best = usual.timings);
      tuned_ms = usual.total_ms;
    }
    fmt::print("{}: {:.3f} ms, tuned {:.3f} ms\n", work.name, usual.total_ms, tuned_ms);
    for (const auto& [key, timing] : best) {
      const Timing& before = usual.timings.at(key);
      if (timing.variant == before.variant) continue;
      fmt::print("  {}: {} {:.3f} ms -> {} {:.3f} ms\n", key, before.variant, before.ms, timing.variant,
                 timing.ms);
    }
  }

 private:
  /// Less than this is noise.
  static constexpr double least_gain = 0.97;

  struct Timing {
    std::string variant;
    double ms = 0;
  };
  struct Trial {
    std::map<std::string, Timing> timings;  ///< By tuning key, for passes that have a choice.
    std::set<std::string> variants;
    double total_ms = 0;
  };

  [[nodiscard]] Trial measure(const PlanCase& work) const {
    const Plan plan = work.compile();
    const std::vector<PassInfo> passes = unstable::passes(plan);
    const std::vector<double> times = median_milliseconds(plan, work, runs_);
    Trial trial;
    for (std::size_t i = 0; i < passes.size(); ++i) {
      trial.total_ms += times[i];
      if (passes[i].variants.size() < 2) continue;
      Timing& timing = trial.timings[passes[i].tuning_key];
      timing = {passes[i].variant, timing.ms + times[i]};
      trial.variants.insert(passes[i].variants.begin(), passes[i].variants.end());
    }
    return trial;
  }

  void force(const std::map<std::string, Timing>& choices) const {
    for (const auto& [key, timing] : choices) unstable::force_variant(engine_, key, timing.variant);
  }

  Engine engine_;
  int runs_;
};

int tune(const Options& options) {
  if (!options.engine.variant.empty()) fail_usage("tune tries every variant; leave out --variant");
  if (options.engine.options.cache_dir.empty()) fail_usage("tune needs a --cache-dir for its results");
  const Engine engine = open_engine(options.engine);
  fmt::print(stderr, "{}\n", describe(engine.device()));
  Tuner tuner(engine, options.runs);
  if (options.inputs.empty() && options.recipe.steps.empty()) {
    bench::for_each_plan(engine, options.cases, [&](const PlanCase& work) { tuner.tune(work); });
  } else {
    tuner.tune(load_case(engine, options));
  }
  fmt::print(stderr, "wrote {}\n", unstable::save_tuning(engine));
  return exit_done;
}

}  // namespace

Command profile_command() {
  const auto options = std::make_shared<Options>();
  return {.name = "profile",
          .summary = "Show the time, bytes and GFLOP/s of each pass",
          .examples = R"(Examples:
  tessera profile photo.jpg --model net.onnx --trace trace.json
  tessera profile a.npy --op matmul=b.npy --op relu --glsl)",
          .groups = measuring_flags(
              *options, {text_flag("--trace", "FILE", "Write a trace that Perfetto opens", options->trace),
                         switch_flag("--glsl", "Print the source of each pass", options->show_glsl)}),
          .run = [options] { return profile(*options); }};
}

Command tune_command() {
  const auto options = std::make_shared<Options>();
  return {.name = "tune",
          .summary = "Measure kernel variants on this device, and keep the fastest for later runs",
          .examples = R"(Without an input, it tunes the cases of 'tessera bench'.

Examples:
  tessera tune frame.png --model net.onnx
  tessera tune --only matmul,conv3x3)",
          .groups = measuring_flags(*options, {only_flag(options->cases), large_flag(options->cases)}),
          .run = [options] { return tune(*options); }};
}

Command bench_command() {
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
                   integer_flag("--scale", "About N times the work in each case", cases.scale, 1),
                   text_flag("--model", "FILE.onnx", "Time this model in place of the cases", cases.model),
                   list_flag("--input", "NAME=SHAPE", "The shape of one of the model's inputs", cases.inputs),
                   text_flag("--portrait-model", "FILE.onnx", "sinet_portrait, for the case background_blur",
                             cases.portrait_model)}},
                 engine_flags(options->engine)},
      .run = [options] { return bench::run_bench(open_engine(options->engine), options->cases); }};
}

}  // namespace tessera::cli
