#include "tools/cli/runner.hpp"

#include <algorithm>
#include <utility>

#include <tessera/unstable/arrays.hpp>

#include "tools/cli/stop.hpp"
#include "tools/pipeline/engine_flags.hpp"

namespace tessera::cli {
namespace {

/// Patches have up to four shapes, and a camera's photographs two.
constexpr std::size_t most_plans = 6;

/// With `--repeat`, a stop is noticed after this many steps.
constexpr std::int64_t steps_between_checks = 256;

}  // namespace

void collect_values(std::vector<Result>& results) {
  for (Result& result : results) {
    Array& values = result.values;
    values.bytes.resize(static_cast<std::size_t>(values.shape.elements()) * element_bytes(values.dtype));
    std::exchange(result.download, {}).get_into(values.bytes);
    if (!result.count_download) continue;
    const std::int32_t count = std::exchange(result.count_download, {}).get().values<std::int32_t>().front();
    values = unstable::trimmed(std::move(values), result.counted_axis, count);
  }
}

std::vector<Result> Runner::start(Input& input) {
  const Tensor data = steps_.engine().tensor(std::move(input.values));
  try {
    return run(data, input);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::OutOfMemory || plans_.empty()) throw;
    // The plans for other shapes may be what fills the budget.
    plans_.clear();
    return run(data, input);
  }
}

Plan Runner::plan_for(const Input& input) {
  return compiled_for({input.values.shape, input.values.dtype, input.picture, input.bits,
                       input.source.has_fourth_band},
                      input, false)
      .plan;
}

Graph Runner::build(const Tensor& data, const Input& input) const {
  return steps_.build(data, [&](const Tensor& stored) { return adapters_.decode(stored, input); });
}

Plan Runner::compile(const Graph& graph) const {
  Plan plan = graph.compile();
  check_variant(plan, variant_);
  return plan;
}

const Runner::Compiled& Runner::compiled_for(const Kind& kind, const Input& input, bool may_wait) {
  const auto found = std::ranges::find(plans_, kind, &Compiled::kind);
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }
  if (plans_.size() == most_plans) {
    plans_.pop_back();
    // Otherwise the pool would keep textures of every size until it met the budget.
    steps_.engine().trim();
  }
  Graph graph;
  try {
    graph = build(steps_.engine().input(kind.shape, kind.dtype), input);
  } catch (const Error& error) {
    // Any other cause is met again when the steps get their data.
    if (!may_wait || error.code() != ErrorCode::Unsupported) throw;
    return plans_.emplace_front(Compiled{kind});
  }
  std::vector<Result> results = adapters_.finish(graph, input);
  graph.outputs.clear();
  for (Result& result : results) {
    graph.outputs.push_back({std::exchange(result.tensor, {})});
    if (result.count) graph.outputs.push_back({result.count});
  }
  return plans_.emplace_front(Compiled{kind, compile(graph), std::move(results)});
}

std::vector<Result> Runner::run(const Tensor& data, const Input& input) {
  std::vector<Result> results;
  if (steps_.recipe().repeat == 1) {
    const Compiled& compiled = compiled_for(
        {data.shape(), data.dtype(), input.picture, input.bits, input.source.has_fourth_band}, input, true);
    if (compiled.plan) {
      const std::vector<Tensor> tensors = compiled.plan.run({data});
      auto next = tensors.begin();
      for (Result& result : results = compiled.results) {
        result.tensor = *next++;
        if (result.count) result.count = *next++;
      }
    } else {
      results = adapters_.finish(steps_.build_at_once(adapters_.decode(data, input)), input);
    }
  } else {
    // The data is the plan's initial state, so only its programs can serve another input.
    steps_.engine().trim();
    Graph graph = build(data, input);
    const Plan plan = compile(graph);
    for (std::int64_t left = graph.steps; left > 0; left -= steps_between_checks) {
      check_stop();
      graph.outputs.front().tensor = plan.run({}, {}, std::min(left, steps_between_checks)).front();
    }
    results = adapters_.finish(graph, input);
  }
  for (Result& result : results) {
    result.values = {result.tensor.shape(), result.tensor.dtype()};
    result.download = std::exchange(result.tensor, {}).read_async();
    if (result.count) result.count_download = std::exchange(result.count, {}).read_async();
  }
  return results;
}

}  // namespace tessera::cli
