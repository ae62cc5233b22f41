// `tessera selftest`: runs the checks in every variant, and reports.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <set>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tools/cli/commands.hpp"
#include "tools/cli/selftest_checks.hpp"
#include "tools/pipeline/comparison.hpp"
#include "tools/pipeline/engine_flags.hpp"

namespace tessera::cli {
namespace {

/// Prints each line as soon as it is known, since a faulty driver may end the program.
class SelfTestReport {
 public:
  void begin_group(const std::string& name) {
    fmt::print("  {:<20}", name);
    std::fflush(stdout);
    passed_before_ = passed_;
  }

  /// `mismatch` gives what is wrong, or nothing.
  void check(const std::string& name, const std::function<std::string()>& mismatch) {
    std::string wrong;
    try {
      wrong = mismatch();
    } catch (const Error& error) {
      wrong = error.what();
    }
    if (wrong.empty()) {
      ++passed_;
    } else {
      failures_.push_back(fmt::format("{}: {}", name, wrong));
    }
  }

  void end_group() {
    fmt::print("{} passed{}\n", passed_ - passed_before_,
               failures_.empty() ? "" : fmt::format(", {} FAILED", failures_.size()));
    for (const std::string& failure : failures_) fmt::print("    {}\n", failure);
    failed_ += failures_.size();
    failures_.clear();
  }

  [[nodiscard]] int finish(double seconds) const {
    fmt::print("\n{} passed, {} failed, in {:.0f} s\n", passed_, failed_, seconds);
    return failed_ == 0 ? exit_done : exit_failed;
  }

 private:
  std::size_t passed_ = 0;
  std::size_t passed_before_ = 0;
  std::size_t failed_ = 0;
  std::vector<std::string> failures_;  ///< Of this group.
};

Array right_answer(const SelfCheck& check, const std::vector<Tensor>& inputs) {
  const Tensor result = check.compute(inputs);
  if (check.expected.empty()) return result.eval_on_host().read_array();
  const Engine engine = result.engine();
  const std::vector<float> floats(check.expected.begin(), check.expected.end());
  if (is_float(result.dtype()))
    return cast(engine.tensor(result.shape(), floats), result.dtype()).eval_on_host().read_array();
  const std::vector<std::int64_t> integers(check.expected.begin(), check.expected.end());
  return cast(engine.tensor(result.shape(), integers), result.dtype()).eval_on_host().read_array();
}

void run_check(const Engine& engine, const SelfCheck& check, bool tries_variants, SelfTestReport& report) {
  const bool is_half =
      engine.options().precision == Precision::Float16 || engine.options().arithmetic == Precision::Float16;
  if (is_half && check.needs_float32) return;
  std::vector<Tensor> values;
  std::vector<Tensor> inputs;
  for (const Array& input : check.inputs) {
    values.push_back(engine.tensor(input));
    inputs.push_back(engine.input(input.shape, input.dtype));
  }
  const Array want = right_answer(check, values);
  const auto compile = [&] { return engine.compile(inputs, {check.compute(inputs)}, {.deferred = true}); };
  std::set<std::string> variants{""};
  for (const unstable::PassInfo& pass :
       tries_variants ? unstable::passes(compile()) : std::vector<unstable::PassInfo>()) {
    std::ranges::remove_copy(pass.variants, std::inserter(variants, variants.end()), pass.variant);
  }
  for (const std::string& variant : variants) {
    const std::string how =
        fmt::format("{} {}{}{}", engine.options().layout == Layout::Packed ? "packed" : "unpacked",
                    is_half ? "f16" : "f32", variant.empty() ? "" : " ", variant);
    unstable::force_variant(engine, "*", variant);
    report.check(fmt::format("{} ({})", check.name, how), [&] {
      const Array got = compile().run({values.begin(), values.end()})[0].read_array();
      return compare(got, want, {.rtol = is_half ? 1e-2 : 1e-4, .relative_to_max = true}).mismatch;
    });
  }
  unstable::force_variant(engine, "*", "");
}

/// What no single op shows: barriers, slices, layers, and the ways in and out.
void check_plans(EngineSettings settings, SelfTestReport& report) {
  settings.options.pass_budget = 1e6;
  settings.options.limits.texture_size = 64;
  const Engine engine = open_engine(settings);
  const auto exactly = [](const Array& got, const Tensor& want) {
    return compare(got, want.eval_on_host().read_array(), {.rtol = 0, .atol = 0}).mismatch;
  };
  const auto counting = [&] {
    return reshape(cast(mod(arange(engine, 0, 150 * 150), 7), DType::Float32), {150, 150});
  };
  for (const std::string stage : {"fragment", "compute"}) {
    if (stage == "compute" && !engine.device().limits.compute) continue;
    unstable::force_variant(engine, "*", stage);
    report.check(fmt::format("200 dependent steps ({})", stage), [&] {
      const Tensor state = engine.state(counting());
      const Tensor next = transpose(state) + 1;
      const Plan plan = engine.compile({}, {next}, {.updates = {{state, next}}, .fuse = false});
      return exactly(plan.run({}, {}, 200)[0].read_array(), counting() + 200);
    });
    report.check(fmt::format("slices over layers ({})", stage),
                 [&] { return exactly(matmul(counting(), eye(engine, 150, 150)).read_array(), counting()); });
  }
  unstable::force_variant(engine, "*", "");
  report.check("a polled read", [&] { return exactly(counting().read_async().get(), counting()); });
  report.check("a read through RGBA8",
               [&] { return exactly(counting().read_array({.through_rgba8 = true}), counting()); });
  report.check("a drawing, read as a texture", [&] {
    const auto picture = [&] {
      return cast(reshape(arange(engine, 0, 16 * 16 * 4) / 4, {16, 16, 4}), DType::UInt8);
    };
    // The texture of a tensor that nothing else reads stands for the host's.
    const LentTexture canvas = zeros(engine, {16, 16, 4}, DType::UInt8).lend();
    const TextureView view{canvas.name, 16, 16};
    draw(picture(), view);
    return exactly(engine.snapshot(view).read_array(), picture());
  });
}

struct SelfTestOptions {
  EngineSettings engine;
  std::vector<std::string> groups;
};

/// At float16 if the device has nothing else.
Engine open_for_selftest(EngineSettings& settings) {
  try {
    return open_engine(settings);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported || settings.options.precision == Precision::Float16) throw;
    settings.options.precision = Precision::Float16;
    return open_engine(settings);
  }
}

int selftest(SelfTestOptions options) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<SelfCheckGroup> groups = self_checks();
  groups.push_back({"plans"});
  std::vector<std::string> names(groups.size());
  std::ranges::transform(groups, names.begin(), &SelfCheckGroup::name);
  for (const std::string& name : options.groups) {
    if (std::ranges::count(names, name) == 0)
      fail_usage("--only: '{}' is not one of {}", name, join(names, ", "));
  }
  if (!options.engine.variant.empty()) fail_usage("--variant: selftest tries every variant");

  EngineSettings& settings = options.engine;
  settings.options.host_threshold = 0;
  settings.options.cache_dir.clear();
  const Engine engine = open_for_selftest(settings);
  // The other layout and precision differ only in how shaders read and write, so one variant each will do.
  EngineSettings other = settings;
  other.options.layout = settings.options.layout == Layout::Packed ? Layout::Unpacked : Layout::Packed;
  if (engine.device().limits.float16_targets) other.options.precision = Precision::Float16;
  other.options.arithmetic = Precision::Float16;
  const Engine second = open_engine(other);

  fmt::print("Tessera {} self-test\n\nDevice\n", TESSERA_VERSION);
  print_device(engine);
  fmt::print("\nChecks\n");
  SelfTestReport report;
  for (const SelfCheckGroup& group : groups) {
    if (!options.groups.empty() && std::ranges::count(options.groups, group.name) == 0) continue;
    report.begin_group(group.name);
    for (const SelfCheck& check : group.checks) run_check(engine, check, true, report);
    for (const SelfCheck& check : group.checks) run_check(second, check, false, report);
    if (group.checks.empty()) check_plans(settings, report);
    report.end_group();
  }
  return report.finish(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

}  // namespace

Command selftest_command() {
  const auto options = std::make_shared<SelfTestOptions>();
  return {.name = "selftest",
          .summary = "Check that a device computes rightly, and print a report",
          .examples = "Examples:\n  tessera selftest\n  tessera selftest --device 1 --only driver-faults",
          .groups = {{"",
                      {{"--only", "A,B", "Run only these groups of checks",
                        [options](const std::string& text) { options->groups = split(text, ','); }}}},
                     engine_flags(options->engine)},
          .run = [options] { return selftest(*options); }};
}

}  // namespace tessera::cli
