// One application of a model: binds each value to a tensor, node by node.

#include <algorithm>
#include <utility>

#include <tessera/ops/elementwise.hpp>

#include "ops/onnx/indices.hpp"
#include "ops/onnx/narrow_types.hpp"
#include "ops/onnx/network.hpp"

namespace tessera::onnx::detail {
namespace {

/// Known values are worked out on the host up to this size, which takes less time than compiling a shader.
constexpr std::int64_t max_folded_elements = 1 << 16;
/// The same for an operator whose work can be far more than its inputs and results.
constexpr std::int64_t max_folded_elements_with_loops = 1 << 7;
/// A larger input is data, even if a shape follows from it.
constexpr std::int64_t max_setting_elements = 1 << 12;

std::int64_t folding_limit(const Node& node) {
  const bool is_linear = is_in(elementwise_operators(), node) || node.type.starts_with("Reduce") ||
                         (is_in(movement_operators(), node) && !node.type.starts_with("Scatter"));
  return is_linear ? max_folded_elements : max_folded_elements_with_loops;
}

/// Leaves the value pending if only the GPU can compute it.
void try_on_host(Binding& value) {
  try {
    value.tensor = value.tensor.eval_on_host();
    value.host = std::make_shared<Array>(value.tensor.read_array());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) throw;
  }
}

/// Gives known values a tensor on the host again, which a large one stops being once it is uploaded. Tells
/// whether any needed it.
bool return_to_host(const Engine& engine, std::vector<Binding>& values) {
  bool any = false;
  for (Binding& value : values) {
    if (!value.host || value.tensor.residence() != Residence::Gpu) continue;
    value.tensor = engine.tensor(*value.host);
    any = true;
  }
  return any;
}

void apply_node(NetworkState& network, const Node& node, std::vector<Binding>& bindings) {
  std::vector<Binding> inputs = inputs_of(node, bindings);
  bool constant = true;
  const std::int64_t limit = folding_limit(node);
  bool known = true;
  bool from_large = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].tensor) continue;
    constant = constant && inputs[i].constant;
    if (node.op->use(i) != Use::Data) continue;
    known = known && inputs[i].host && inputs[i].host->shape.elements() <= limit;
    from_large = from_large || inputs[i].too_large_for_host;
  }

  check_known_indices(node, inputs);
  Results results = node.op->apply(Call(network, node, inputs));
  const auto is_small = [&](const Tensor& result) { return result && result.shape().elements() <= limit; };
  if (known && !from_large && std::ranges::all_of(results, is_small) &&
      return_to_host(network.engine, inputs))
    results = node.op->apply(Call(network, node, inputs));
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId id = node.outputs[i];
    if (id == no_value) continue;
    if (i >= results.size()) fail(ErrorCode::BadFormat, "the operator has no output {}", i);
    Binding output = bind_result(node, inputs, i, results[i]);
    output.constant = constant;
    output.too_large_for_host = from_large || output.tensor.shape().elements() > limit;
    if (known && !output.too_large_for_host) try_on_host(output);
    output.tensor.named(network.graph().values[id].name);
    if (constant) network.constants[id] = output;
    bindings[id] = std::move(output);
  }
}

/// Drops the constants that only served to make others, so that their textures go once those are computed.
void release_folded_constants(NetworkState& network) {
  const Graph& graph = network.graph();
  std::vector<bool> needed(graph.values.size());
  for (const ValueId id : graph.output_values) needed[id] = true;
  for (const Node& node : graph.nodes) {
    if (is_constant(node, network.constants)) continue;
    for (const ValueId id : node.inputs) {
      if (id != no_value) needed[id] = true;
    }
  }
  for (ValueId id = 0; id < needed.size(); ++id) {
    if (!needed[id]) network.constants[id] = {.constant = network.constants[id].constant};
  }
}

bool has_declared_shape(const Port& port, const Shape& shape, bool any_size) {
  return !port.shape ||
         std::ranges::equal(*port.shape, shape, [&](const Dimension& declared, std::int64_t size) {
           return any_size || declared.size.value_or(size) == size;
         });
}

bool converts(DType from, DType to) {
  const auto is_wide_integer = [](DType dtype) { return dtype == DType::Int32 || dtype == DType::Int64; };
  return from == to || (is_float(from) && is_float(to)) || (is_wide_integer(from) && is_wide_integer(to));
}

}  // namespace

void bind_weights(NetworkState& network) {
  for (const Value& value : network.graph().values) {
    Binding& binding = network.constants.emplace_back();
    if (value.constant) {
      binding = {.tensor = network.engine.tensor(*value.constant).named(value.name),
                 .host = value.constant,
                 .constant = true,
                 .narrow_type = if_narrow(value.type)};
    }
  }
}

void check_inputs(const NetworkState& network, const std::vector<Tensor>& inputs) {
  const std::vector<Port>& ports = network.graph().inputs;
  if (inputs.size() != ports.size()) {
    std::string names;
    for (const Port& port : ports) names += (names.empty() ? " (" : ", ") + port.name;
    fail(ErrorCode::InvalidArgument, "the model takes {} input{}{}, but got {}", ports.size(),
         ports.size() == 1 ? "" : "s", names.empty() ? "" : names + ")", inputs.size());
  }
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    const Tensor& input = inputs[i];
    require(input && input.engine() == network.engine,
            "the input '{}' is not a tensor of the network's engine", port.name);
    require(has_declared_shape(port, input.shape(), network.options.any_size),
            "an input has the wrong shape: the model takes {}, but got {}", to_string(port), input.shape());
    require(converts(input.dtype(), port.dtype),
            "an input has the wrong dtype: the model takes {}, but got {}", to_string(port), input.dtype());
  }
}

bool is_setting(const Port& port, const Tensor& input) {
  return port.decides_shapes && input.shape().elements() <= max_setting_elements;
}

bool is_constant(const Node& node, const std::vector<Binding>& bindings) {
  return std::ranges::all_of(node.outputs,
                             [&](ValueId id) { return id == no_value || bindings[id].constant; });
}

std::vector<Binding> inputs_of(const Node& node, const std::vector<Binding>& bindings) {
  std::vector<Binding> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId id : node.inputs) inputs.push_back(id == no_value ? Binding{} : bindings[id]);
  return inputs;
}

std::vector<Binding> evaluate(NetworkState& network, const std::vector<Tensor>& inputs) {
  check_inputs(network, inputs);
  const Graph& graph = network.graph();
  std::vector<Binding> bindings = network.constants;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    Binding& input = bindings[graph.input_values[i]];
    input.tensor = widened(cast(inputs[i], port.dtype)).named(port.name);
    input.narrow_type = if_narrow(graph.values[graph.input_values[i]].type);
    if (is_setting(port, input.tensor)) try_on_host(input);
  }
  for (const Node& node : graph.nodes) {
    if (is_constant(node, bindings)) continue;
    try {
      apply_node(network, node, bindings);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", node.label(), error.what());
    }
  }
  release_folded_constants(network);
  for (const ValueId id : graph.output_values) {
    Binding& output = bindings[id];
    if (output.narrow_type != ElementType::Float16) continue;
    output.tensor = cast(output.tensor, DType::Float16).named(graph.values[id].name);
    if (std::exchange(output.host, nullptr)) try_on_host(output);
  }
  return bindings;
}

}  // namespace tessera::onnx::detail
