#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include <tessera/unstable/inspect.hpp>

#include "tools/cli/commands.hpp"
#include "tools/cli/measuring.hpp"

namespace tessera::cli {
namespace {

using unstable::PassInfo;

struct TuneOptions : MeasureOptions {
  bench::BenchOptions cases;
};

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

int tune(const TuneOptions& options) {
  if (!options.engine.variant.empty()) fail_usage("tune tries every variant; leave out --variant");
  if (options.engine.options.cache_dir.empty()) fail_usage("tune needs a --cache-dir for its results");
  const bool tunes_cases = options.inputs.empty() && options.recipe.steps.empty();
  if (!tunes_cases && (options.cases.large || !options.cases.only.empty()))
    fail_usage("--only and --large pick cases of 'tessera bench', which an INPUT takes the place of");
  const Engine engine = open_engine(options.engine);
  fmt::print(stderr, "{}\n", describe(engine.device()));
  Tuner tuner(engine, options.runs);
  if (tunes_cases) {
    bench::for_each_plan(engine, options.cases, [&](const PlanCase& work) { tuner.tune(work); });
  } else {
    tuner.tune(load_case(engine, options));
  }
  fmt::print(stderr, "wrote {}\n", unstable::save_tuning(engine));
  return exit_done;
}

}  // namespace

Command tune_command() {
  const auto options = std::make_shared<TuneOptions>();
  return {.name = "tune",
          .summary = "Measure kernel variants on this device, and keep the fastest for later runs",
          .examples = R"(Without an input, it tunes the cases of 'tessera bench'.

Examples:
  tessera tune frame.png --model net.onnx
  tessera tune --only matmul_512,conv3x3)",
          .groups = measuring_flags(*options, {only_flag(options->cases), large_flag(options->cases)}),
          .run = [options] { return tune(*options); }};
}

}  // namespace tessera::cli
