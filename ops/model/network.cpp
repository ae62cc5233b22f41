// `Network`, and the plans that it keeps.

#include <algorithm>
#include <set>

#include <tessera/ops/control.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/model/counts.hpp"
#include "ops/model/evaluation.hpp"

namespace tessera::models {
namespace detail {
namespace {

using Replace = std::function<Tensor(const Tensor&)>;

/// A copy with another tensor for each that a plan would have to compute.
Binding with_tensors(Binding value, const Replace& replace) {
  if (value.host || value.constant) return value;
  value.sizes.reset();
  if (value.tensor) value.tensor = replace(value.tensor);
  if (value.count) value.count->length = std::make_shared<Tensor>(replace(*value.count->length));
  if (value.sequence) {
    auto items = std::make_shared<Bindings>();
    for (const Binding& item : *value.sequence) items->push_back(with_tensors(item, replace));
    value.sequence = std::move(items);
  }
  return value;
}

/// The same for the tensors of a model's inputs.
std::vector<Datum> with_tensors(const Graph& graph, std::vector<Datum> inputs,
                                const std::function<Tensor(const Port&, const Tensor&)>& replace) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (auto* sequence = std::get_if<std::vector<Tensor>>(&inputs[i])) {
      for (Tensor& item : *sequence) item = replace(graph.inputs[i], item);
    } else if (auto& tensor = std::get<Tensor>(inputs[i])) {
      tensor = replace(graph.inputs[i], tensor);
    }
  }
  return inputs;
}

Tensor next_seed(NetworkState& network) {
  return network.graph().draws_random_numbers ? network.engine.tensor({}, Integers{network.seeds++})
                                              : Tensor();
}

/// The values that outlast the plan.
std::set<ValueId> needed_later(const Graph& graph, const std::vector<const Node*>& deferred) {
  std::set<ValueId> needed(graph.output_values.begin(), graph.output_values.end());
  for (const Node* node : deferred) {
    needed.insert(node->inputs.begin(), node->inputs.end());
    needed.insert(node->captures.begin(), node->captures.end());
  }
  needed.erase(no_value);
  return needed;
}

KeptPlan compile_for(NetworkState& network, const std::vector<Datum>& inputs, std::vector<Array> key) {
  const Graph& graph = network.graph();
  const Engine& engine = network.engine;
  std::vector<Tensor> placeholders;
  const std::vector<Datum> stand_ins =
      with_tensors(graph, inputs, [&](const Port& port, const Tensor& input) {
        if (is_setting(port, input)) return engine.tensor(input.read_array());
        return placeholders.emplace_back(
            engine.input(input.shape(), input.dtype(), port.is_sequence ? "" : port.name));
      });
  Evaluation evaluation(
      network, Evaluation::Mode::Defer,
      graph.draws_random_numbers ? placeholders.emplace_back(engine.input({}, DType::Int64)) : Tensor());
  evaluation.run(stand_ins);
  Bindings& bindings = evaluation.bindings();
  KeptPlan kept{.key = std::move(key),
                .deferred = evaluation.deferred(),
                .index_inputs = find_index_inputs(graph, bindings)};
  // Without a second stage, the plan also rounds the outputs.
  for (std::size_t i = 0; i < graph.outputs.size() && kept.deferred.empty(); ++i)
    bindings[graph.output_values[i]] = evaluation.output(i);

  std::vector<PlanOutput> computed;
  Tensor nothing = engine.tensor({}, {0});
  for (const ValueId id : needed_later(graph, kept.deferred)) {
    if (bindings[id].is_deferred) continue;
    kept.results.emplace_back(id, with_tensors(bindings[id], [&](const Tensor& pending) {
                                computed.emplace_back(pending);
                                return nothing;
                              }));
  }
  if (!computed.empty()) kept.plan = engine.compile(placeholders, computed);
  return kept;
}

const KeptPlan& plan_for(NetworkState& network, const std::vector<Datum>& inputs) {
  std::vector<Array> key;
  for (const Datum& input : inputs) {
    const auto* sequence = std::get_if<std::vector<Tensor>>(&input);
    key.push_back({{sequence != nullptr ? std::ssize(*sequence) : std::get<Tensor>(input) ? -1 : -2}});
  }
  with_tensors(network.graph(), inputs, [&](const Port& port, const Tensor& input) {
    key.push_back(is_setting(port, input) ? input.read_array() : Array{input.shape(), input.dtype()});
    return input;
  });
  const auto found = std::ranges::find_if(network.plans, [&](const KeptPlan& kept) {
    return std::ranges::equal(kept.key, key, [](const Array& a, const Array& b) {
      return a.shape == b.shape && a.dtype == b.dtype && a.bytes == b.bytes;
    });
  });
  if (found != network.plans.end()) {
    network.plans.splice(network.plans.begin(), network.plans, found);
  } else {
    // The old plan goes first, so that the new one can have its textures.
    if (network.plans.size() == network.options.max_plans) network.plans.pop_back();
    network.plans.push_front(compile_for(network, inputs, std::move(key)));
  }
  return network.plans.front();
}

[[noreturn]] void refuse_datum(const Port& port) {
  fail(ErrorCode::Unsupported, "the output '{}' is a sequence or an empty optional; use Network::run_data",
       port.name);
}

}  // namespace
}  // namespace detail

Network::Network(const Engine& engine, const Model& model, const NetworkOptions& options)
    : state_(std::make_shared<detail::NetworkState>(detail::NetworkState{engine, model, options})) {
  require(options.max_plans > 0, "Network: max_plans is 0, but run needs one plan at least");
  require(options.max_turns > 0 && options.max_turns <= max_elements, "Network: max_turns cannot be {}",
          options.max_turns);
  const auto scope = state_->numerics();
  detail::bind_weights(*state_);
}

const Model& Network::model() const { return state_->model; }

std::vector<CountedOutput> Network::apply_counted(const std::vector<Tensor>& inputs) const {
  const std::vector<Datum> data(inputs.begin(), inputs.end());
  check_inputs(*state_, data);
  const auto scope = state_->numerics();
  detail::Evaluation evaluation(*state_, detail::Evaluation::Mode::Refuse, detail::next_seed(*state_));
  evaluation.run(data);
  check_index_inputs(find_index_inputs(state_->graph(), evaluation.bindings()), data);
  std::vector<CountedOutput> outputs;
  for (const Port& port : model().outputs()) {
    const detail::Binding output = evaluation.output(outputs.size());
    if (!output.tensor) detail::refuse_datum(port);
    outputs.push_back(
        output.count ? CountedOutput{filled_past_count(output, 0), *output.count->length, output.count->axis}
                     : CountedOutput{output.tensor});
  }
  return outputs;
}

std::vector<Tensor> Network::apply(const std::vector<Tensor>& inputs) const {
  std::vector<Tensor> outputs;
  for (const CountedOutput& output : apply_counted(inputs)) {
    if (output.count) {
      fail(ErrorCode::Unsupported, "the length of the output '{}' depends on data; use apply_counted or run",
           model().outputs()[outputs.size()].name);
    }
    outputs.push_back(output.values);
  }
  return outputs;
}

std::vector<Tensor> Network::apply_batch(const std::vector<Tensor>& inputs) const {
  const std::vector<Port>& ports = model().inputs();
  std::vector<std::size_t> batched;
  std::int64_t count = 1;
  bool takes_one = false;
  for (std::size_t i = 0; i < std::min(inputs.size(), ports.size()); ++i) {
    if (!inputs[i] || !detail::is_batch_for(ports[i], inputs[i].shape())) continue;
    takes_one = true;
    if (inputs[i].shape()[0] == 1) continue;
    require(batched.empty() || inputs[i].shape()[0] == count,
            "apply_batch: the input '{}' has a batch of {}, and an earlier one of {}", ports[i].name,
            inputs[i].shape()[0], count);
    count = inputs[i].shape()[0];
    batched.push_back(i);
  }
  if (!takes_one) return apply(inputs);
  const auto one = [&](const Tensor& turn, const std::vector<Tensor>& /*carried*/) {
    std::vector<Tensor> own = inputs;
    for (const std::size_t i : batched) own[i] = gather(inputs[i], reshape(turn, {1}));
    return LoopValues{.stacked = apply(own)};
  };
  std::vector<Tensor> outputs = iterate(state_->engine, count, {}, one).stacked;
  for (Tensor& output : outputs) {
    if (output.rank() > 1 && output.shape()[1] == 1) output = squeeze(output, {1});
  }
  return outputs;
}

Tensor Network::operator()(const Tensor& input) const {
  require(model().outputs().size() == 1, "the model has {} outputs; use apply to get them all",
          model().outputs().size());
  return apply({input})[0];
}

std::vector<Datum> Network::run_data(const std::vector<Datum>& inputs) const {
  check_inputs(*state_, inputs);
  const auto scope = state_->numerics();
  const detail::KeptPlan& kept = detail::plan_for(*state_, inputs);
  check_index_inputs(kept.index_inputs, inputs);
  std::vector<Argument> arguments;
  detail::with_tensors(state_->graph(), inputs, [&](const Port& port, const Tensor& input) {
    if (!detail::is_setting(port, input)) arguments.emplace_back(input);
    return input;
  });
  if (const Tensor seed = detail::next_seed(*state_)) arguments.emplace_back(seed);
  const std::vector<Tensor> computed = kept.plan ? kept.plan.run(arguments) : std::vector<Tensor>();

  detail::Evaluation rest(*state_, detail::Evaluation::Mode::Wait, detail::next_seed(*state_));
  auto next = computed.begin();
  for (const auto& [id, result] : kept.results)
    rest.bindings()[id] = detail::with_tensors(result, [&](const Tensor&) { return *next++; });
  rest.run(kept.deferred);
  std::vector<Datum> outputs;
  while (outputs.size() < model().outputs().size()) {
    const detail::Binding output = rest.settled(rest.output(outputs.size()));
    outputs.emplace_back(output.tensor);
    if (!output.sequence) continue;
    auto& items = outputs.back().emplace<std::vector<Tensor>>();
    for (const detail::Binding& item : *output.sequence) items.push_back(item.tensor);
  }
  return outputs;
}

std::vector<Tensor> Network::run(const std::vector<Tensor>& inputs) const {
  std::vector<Tensor> outputs;
  for (const Datum& output : run_data({inputs.begin(), inputs.end()})) {
    const auto* tensor = std::get_if<Tensor>(&output);
    if (tensor == nullptr || !*tensor) detail::refuse_datum(model().outputs()[outputs.size()]);
    outputs.push_back(*tensor);
  }
  return outputs;
}

}  // namespace tessera::models
