// `Network`, and the plans that it keeps.

#include "ops/onnx/network.hpp"

#include <algorithm>

namespace tessera::onnx {
namespace detail {
namespace {

KeptPlan compile_for(NetworkState& network, const std::vector<Tensor>& inputs, std::vector<Array> key) {
  const Graph& graph = network.graph();
  std::vector<Tensor> stand_ins;
  std::vector<Tensor> placeholders;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_setting(graph.inputs[i], inputs[i])) {
      stand_ins.push_back(network.engine.tensor(key[i]));
    } else {
      stand_ins.push_back(network.engine.input(key[i].shape, key[i].dtype, graph.inputs[i].name));
      placeholders.push_back(stand_ins.back());
    }
  }
  const std::vector<Binding> bindings = evaluate(network, stand_ins);

  KeptPlan kept{.key = std::move(key), .index_inputs = find_index_inputs(graph, bindings)};
  std::vector<PlanOutput> computed;
  for (const ValueId id : graph.output_values) {
    kept.known_outputs.push_back(bindings[id].host ? bindings[id].tensor : Tensor());
    if (!bindings[id].host) computed.emplace_back(bindings[id].tensor);
  }
  if (!computed.empty()) kept.plan = network.engine.compile(placeholders, computed);
  return kept;
}

const KeptPlan& plan_for(NetworkState& network, const std::vector<Tensor>& inputs) {
  std::vector<Array> key;
  key.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    key.push_back(is_setting(network.graph().inputs[i], input) ? input.read_array()
                                                               : Array{input.shape(), input.dtype()});
  }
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

}  // namespace

}  // namespace detail

Network::Network(const Engine& engine, const Model& model, const NetworkOptions& options)
    : state_(std::make_shared<detail::NetworkState>(detail::NetworkState{engine, model, options})) {
  require(options.max_plans > 0, "Network: max_plans is 0, but run needs one plan at least");
  detail::bind_weights(*state_);
}

const Model& Network::model() const { return state_->model; }

std::vector<Tensor> Network::apply(const std::vector<Tensor>& inputs) const {
  const std::vector<detail::Binding> bindings = detail::evaluate(*state_, inputs);
  detail::check_index_inputs(detail::find_index_inputs(state_->graph(), bindings), inputs);
  std::vector<Tensor> outputs;
  for (const detail::ValueId id : state_->graph().output_values) outputs.push_back(bindings[id].tensor);
  return outputs;
}

Tensor Network::operator()(const Tensor& input) const {
  require(model().outputs().size() == 1, "the model has {} outputs; use apply to get them all",
          model().outputs().size());
  return apply({input})[0];
}

std::vector<Tensor> Network::run(const std::vector<Tensor>& inputs) const {
  detail::check_inputs(*state_, inputs);
  const detail::KeptPlan& kept = detail::plan_for(*state_, inputs);
  detail::check_index_inputs(kept.index_inputs, inputs);
  std::vector<Tensor> outputs = kept.known_outputs;
  if (!kept.plan) return outputs;

  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!detail::is_setting(model().inputs()[i], inputs[i])) arguments.emplace_back(inputs[i]);
  }
  const std::vector<Tensor> computed = kept.plan.run(arguments);
  auto next = computed.begin();
  for (Tensor& output : outputs) {
    if (!output) output = *next++;
  }
  return outputs;
}

}  // namespace tessera::onnx
