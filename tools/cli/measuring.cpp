#include "tools/cli/measuring.hpp"

#include <algorithm>

#include <tessera/unstable/inspect.hpp>

#include "tools/pipeline/recipe_file.hpp"

namespace tessera::cli {

std::vector<FlagGroup> measuring_flags(MeasureOptions& options, std::vector<Flag> own) {
  own.push_back(list_flag("INPUT", "", "An image or an .npy file", options.inputs));
  own.push_back(page_flag(options.decode));
  own.push_back(integer_flag("--runs", "Take the median of N runs (7)", options.runs, 1));
  std::vector<FlagGroup> groups = step_flags(options.recipe);
  groups.insert(groups.begin(), {"", std::move(own)});
  groups.push_back(engine_flags(options.engine));
  add_recipe_flag(groups, options.recipe, OtherFlags::PassOver);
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

PlanCase load_case(const Engine& engine, const MeasureOptions& options) {
  if (options.inputs.size() != 1) fail_usage("one INPUT is needed, not {}", options.inputs.size());
  const Pipeline steps(engine, options.recipe);
  Input input = steps.load(options.inputs[0], options.decode);
  const std::vector<Tensor> data = upload(engine, input);
  for (const Tensor& tensor : data) tensor.eval();
  const Graph graph = steps.build(data, input);
  return {options.inputs[0], [graph] { return graph.compile(); }, graph.arguments(data)};
}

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

}  // namespace tessera::cli
