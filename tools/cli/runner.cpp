#include "tools/cli/runner.hpp"

#include <algorithm>
#include <utility>

#include <tessera/unstable/arrays.hpp>

#include "tools/pipeline/engine_flags.hpp"
#include "tools/pipeline/stop.hpp"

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
  const std::vector<Tensor> data = upload(steps_.engine(), input);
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
  return compiled_for({steps_.engine().input(input.values.shape, input.values.dtype)}, input, false).plan;
}

Runner::Kind Runner::kind_of(std::span<const Tensor> data, const Input& input) {
  Kind kind{data[0].shape(), data[0].dtype(), input.picture, input.bits, input.source.has_fourth_band};
  for (const Input& partner : input.partners)
    kind.partners.push_back(kind_of(data = data.subspan(1), partner));
  return kind;
}

Plan Runner::compile(const Graph& graph) const {
  Plan plan = graph.compile();
  check_variant(plan, variant_);
  return plan;
}

const Runner::Compiled& Runner::compiled_for(const std::vector<Tensor>& data, const Input& input,
                                             bool may_wait) {
  const Kind kind = kind_of(data, input);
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
    graph = steps_.build(data, input, adapters_.decode);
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

std::vector<Result> Runner::run(const std::vector<Tensor>& data, const Input& input) {
  std::vector<Result> results;
  if (steps_.recipe().repeat == 1) {
    const Compiled& compiled = compiled_for(data, input, true);
    if (compiled.plan) {
      const std::vector<Tensor> tensors = compiled.plan.run({data.begin(), data.end()});
      auto next = tensors.begin();
      for (Result& result : results = compiled.results) {
        result.tensor = *next++;
        if (result.count) result.count = *next++;
      }
    } else {
      results = adapters_.finish(steps_.build_at_once(data, input, adapters_.decode), input);
    }
  } else {
    // The data is the plan's initial state, so only its programs can serve another input.
    steps_.engine().trim();
    Graph graph = steps_.build(data, input, adapters_.decode);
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
