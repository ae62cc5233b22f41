#include <algorithm>
#include <memory>
#include <numeric>

#include <tessera/io.hpp>
#include <tessera/unstable/files.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tools/cli/commands.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/measuring.hpp"

namespace tessera::cli {
namespace {

using unstable::PassInfo;

struct ProfileOptions : MeasureOptions {
  std::string trace;
  bool show_glsl = false;
};

std::string_view stage_name(const PassInfo& pass) {
  return pass.stage == Stage::Compute ? "compute" : "fragment";
}

double mebibytes(std::uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

PassInfo over_all_turns(PassInfo pass) {
  if (pass.turns == 1) return pass;
  pass.name += fmt::format(", {} turns", pass.turns);
  pass.bytes *= pass.turns;
  pass.flops *= static_cast<double>(pass.turns);
  pass.work *= static_cast<double>(pass.turns);
  pass.slices *= pass.turns;
  return pass;
}

void print_passes(const std::vector<PassInfo>& passes, const std::vector<double>& times) {
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  const auto print_figures = [&](const std::string& label, double ms, std::uint64_t bytes, double flops) {
    const double per_nanosecond = ms > 0 ? 1e-6 / ms : 0;
    fmt::print("{:>5} {:>9.3f} {:>5.1f} {:>9.2f} {:>8.1f} {:>8.1f}", label, ms,
               total > 0 ? 100 * ms / total : 0, mebibytes(bytes),
               static_cast<double>(bytes) * per_nanosecond, flops * per_nanosecond);
  };
  fmt::print("{:>5} {:>9} {:>5} {:>9} {:>8} {:>8} {:>9} {:>6}  {:<8}  {:<14} {:<22} {}\n", "pass", "ms", "%",
             "MiB", "GB/s", "GFLOP/s", "GFLOP", "slices", "stage", "variant", "shape", "name (ops)");
  std::uint64_t bytes = 0;
  double flops = 0;
  double work = 0;
  std::int64_t slices = 0;
  double largest = 0;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const PassInfo pass = over_all_turns(passes[i]);
    print_figures(std::to_string(i), times[i], pass.bytes, pass.flops);
    fmt::print(" {:>9.3f} {:>6}  {:<8}  {:<14} {:<22} {} ({})\n", pass.work / 1e9, pass.slices,
               stage_name(pass), pass.variant, to_string(pass.shape), pass.name, join(pass.ops, " "));
    bytes += pass.bytes;
    flops += pass.flops;
    work += pass.work;
    slices += pass.slices;
    largest = std::max(largest, pass.slice_work);
  }
  print_figures("total", total, bytes, flops);
  fmt::print(" {:>9.3f} {:>6}\nlargest draw or dispatch: {:.3f} GFLOP\n", work / 1e9, slices, largest / 1e9);
}

/// In the Trace Event format, with the passes end to end.
std::string perfetto_trace(const DeviceInfo& device, const std::vector<PassInfo>& passes,
                           const std::vector<double>& times) {
  Json events = Json::array();
  events.push_back(
      {{"ph", "M"}, {"name", "thread_name"}, {"pid", 1}, {"tid", 1}, {"args", {{"name", device.renderer}}}});
  std::int64_t start_ns = 0;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const PassInfo& pass = passes[i];
    const auto duration_ns = static_cast<std::int64_t>(times[i] * 1e6);
    events.push_back({{"ph", "X"},
                      {"name", pass.name},
                      {"cat", stage_name(pass)},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", static_cast<double>(start_ns) / 1000},
                      {"dur", static_cast<double>(duration_ns) / 1000},
                      {"args",
                       {{"ops", join(pass.ops, " ")},
                        {"shape", to_string(pass.shape)},
                        {"variant", pass.variant},
                        {"bytes", pass.bytes},
                        {"flops", pass.flops},
                        {"work", pass.work},
                        {"slices", pass.slices}}}});
    start_ns += duration_ns;
  }
  return json_text({{"traceEvents", std::move(events)}}) + "\n";
}

int profile(const ProfileOptions& options) {
  refuse_overwriting(options.trace, options.inputs);
  refuse_overwriting(options.trace, possible_files(options.recipe));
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
    unstable::write_file(options.trace, std::as_bytes(std::span(trace)));
  }
  return exit_done;
}

}  // namespace

Command profile_command() {
  const auto options = std::make_shared<ProfileOptions>();
  return {.name = "profile",
          .summary = "Show the time, bytes and work of each pass",
          .examples = R"(Examples:
  tessera profile photo.jpg --model net.onnx --trace trace.json
  tessera profile a.npy --op matmul=b.npy --op relu --glsl)",
          .groups = measuring_flags(
              *options, {text_flag("--trace", "FILE", "Write a trace that Perfetto opens", options->trace),
                         switch_flag("--glsl", "Print the source of each pass", options->show_glsl)}),
          .run = [options] { return profile(*options); }};
}

}  // namespace tessera::cli
