#include "ops/model/evaluation.hpp"

#include <algorithm>
#include <utility>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/unstable/arrays.hpp>

#include "ops/model/counts.hpp"
#include "ops/model/narrow_types.hpp"

namespace tessera::models::detail {
namespace {

/// Known values are worked out on the host up to this size, which takes less time than compiling a shader.
constexpr std::int64_t max_folded_elements = 1 << 16;
/// The same for an operator whose work can be far more than its inputs and results.
constexpr std::int64_t max_folded_elements_with_loops = 1 << 7;
/// After a wait, what is no larger is read back too, so that other counts need no other shaders.
constexpr std::int64_t max_fetched_elements = 1 << 14;

std::int64_t folding_limit(const Node& node, const Bindings& inputs) {
  // A weight in bytes is to stay so.
  if (node.type == "DequantizeLinear" && !inputs.empty() && inputs[0].tensor)
    return inputs[0].tensor.dtype() == DType::UInt8 ? max_folded_elements_with_loops : max_folded_elements;
  const bool is_linear = is_in(elementwise_operators(), node) || node.type.starts_with("Reduce") ||
                         node.is_one_of({"NonZero", "Compress", "QuantizeLinear"}) ||
                         is_in(sequence_operators(), node) ||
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
bool return_to_host(const Engine& engine, Bindings& values) {
  bool any = false;
  for (Binding& value : values) {
    if (!value.host || value.tensor.residence() != Residence::Gpu) continue;
    value.tensor = engine.shared_tensor(value.host);
    any = true;
  }
  return any;
}

/// Throws the same kind of error, with a node's label in front.
[[noreturn]] void rethrow_for(const Node& node, const Error& error) {
  const std::string message = fmt::format("{}: {}", node.label(), error.what());
  if (dynamic_cast<const NeedsWait*>(&error) != nullptr) throw NeedsWait(message);
  throw Error(error.code(), message);
}

}  // namespace

Binding on_host(const Engine& engine, Array values) {
  auto host = std::make_shared<const Array>(std::move(values));
  return {engine.shared_tensor(host), host};
}

Bindings Evaluation::inputs_of(const Node& node) const {
  Bindings inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId id : node.inputs) inputs.push_back(id == no_value ? Binding{} : bindings_[id]);
  return inputs;
}

bool Evaluation::is_constant(const Node& node) const {
  return std::ranges::all_of(node.outputs,
                             [&](ValueId id) { return id == no_value || network_.constants[id].constant; });
}

std::optional<Array> Evaluation::values_of(const Binding& value) const {
  if (value.host) return *value.host;
  if (value.count) return std::nullopt;
  if (mode_ == Mode::Wait) return value.tensor.read_array();
  if (value.too_large_for_host) return std::nullopt;
  Binding computed = value;
  try_on_host(computed);
  return computed.host ? std::optional(*computed.host) : std::nullopt;
}

Binding Evaluation::settled(Binding value) const {
  const bool waits = mode_ == Mode::Wait;
  if (waits) value.sizes.reset();
  if (!value.count) return value;
  const std::optional<Array> count =
      values_of({.tensor = *value.count->length, .too_large_for_host = value.too_large_for_host});
  if (!count) return value;
  const int axis = std::exchange(value.count, std::nullopt)->axis;
  const std::int64_t length = number_in(*count).integer();
  const bool is_small = value.tensor.shape().elements() <= max_folded_elements;
  if (std::optional<Array> all = is_small ? values_of(value) : std::nullopt) {
    value.host = std::make_shared<Array>(unstable::trimmed(std::move(*all), axis, length));
    value.tensor = network_.engine.shared_tensor(value.host);
    value.too_large_for_host = false;
  } else {
    value.tensor = slice(value.tensor, axis, {0, length});
  }
  return value;
}

Bindings Evaluation::results_of(const Node& node, Bindings inputs) {
  const std::int64_t limit = folding_limit(node, inputs);
  bool known = !is_in(random_operators(), node);
  bool from_large = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].exists() || node.op->use(i) != Use::Data) continue;
    known = known && inputs[i].host && inputs[i].host->shape.elements() <= limit;
    from_large = from_large || inputs[i].too_large_for_host;
  }
  const auto is_small = [&](const Binding& result) {
    return result.tensor && result.tensor.shape().elements() <= limit;
  };
  const auto call_operator = [&] {
    const Call call(*this, node, inputs);
    if (node.op->bind != nullptr) return node.op->bind(call);
    return has_counts(inputs) ? apply_with_counts(call) : apply_in_wide_types(call);
  };

  check_known_indices(node, inputs);
  Bindings results = call_operator();
  if (!node.bodies.empty()) return results;
  if (known && !from_large && std::ranges::all_of(results, is_small) &&
      return_to_host(network_.engine, inputs))
    results = call_operator();
  for (std::size_t i = 0; i < results.size(); ++i) {
    Binding& result = results[i];
    if (node.output(i) == no_value || !result.tensor || result.host) continue;
    result.too_large_for_host |= from_large || !is_small(result);
    if (mode_ == Mode::Wait || (known && !result.too_large_for_host)) result = settled(std::move(result));
    if (known && result.is_plain() && !result.host && !result.too_large_for_host) try_on_host(result);
  }
  return results;
}

void Evaluation::apply(const Node& node) try {
  if (is_constant(node)) {
    // A loop may have folded it since these bindings were copied.
    for (const ValueId id : node.outputs) {
      if (id != no_value) bindings_[id] = network_.constants[id];
    }
    return;
  }
  if (++applied_nodes_ > 2 * max_nodes)
    fail(ErrorCode::LimitExceeded, "with its loops unrolled, the model passes the limit of {} nodes",
         2 * max_nodes);
  Bindings inputs = inputs_of(node);
  bool constant = node.bodies.empty() && !is_in(random_operators(), node);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    constant = constant && (node.inputs[i] == no_value || inputs[i].constant);
    if (mode_ == Mode::Wait) inputs[i] = settled(std::move(inputs[i]));
  }
  Bindings results = results_of(node, std::move(inputs));
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId id = node.outputs[i];
    if (id == no_value) continue;
    if (i >= results.size()) fail(ErrorCode::BadFormat, "the operator has no output {}", i);
    results[i].constant = constant;
    if (results[i].tensor) results[i].tensor.named(network_.graph().values[id].name);
    if (constant) network_.constants[id] = results[i];
    bindings_[id] = std::move(results[i]);
  }
} catch (const Error& error) {
  rethrow_for(node, error);
}

void Evaluation::run(const std::vector<Datum>& inputs) {
  const Graph& graph = network_.graph();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    const auto bound = [&](const Tensor& tensor) {
      if (!tensor) return Binding{};
      Binding input{.tensor = widened(cast(tensor, port.dtype)).named(port.name),
                    .narrow_type = if_narrow(graph.values[graph.input_values[i]].type)};
      if (is_setting(port, tensor)) try_on_host(input);
      return input;
    };
    Binding& input = bindings_[graph.input_values[i]];
    if (const auto* tensors = std::get_if<std::vector<Tensor>>(&inputs[i])) {
      auto sequence = std::make_shared<Bindings>();
      std::ranges::transform(*tensors, std::back_inserter(*sequence), bound);
      input.sequence = std::move(sequence);
    } else {
      input = bound(std::get<Tensor>(inputs[i]));
    }
  }
  const auto is_deferred = [&](ValueId id) { return id != no_value && bindings_[id].is_deferred; };
  for (const Node& node : graph.nodes) {
    try {
      if (std::ranges::none_of(node.inputs, is_deferred) &&
          std::ranges::none_of(node.captures, is_deferred)) {
        apply(node);
        continue;
      }
    } catch (const NeedsWait& reason) {
      if (mode_ != Mode::Defer) throw NeedsWait(fmt::format("{}; Network::run waits for it", reason.what()));
    }
    deferred_.push_back(&node);
    for (const ValueId id : node.outputs) {
      if (id != no_value) bindings_[id] = {.is_deferred = true};
    }
  }
  release_folded_constants();
}

void Evaluation::run(std::span<const Node* const> nodes) {
  for (const Node* node : nodes) {
    for (const ValueId id : node->inputs) {
      if (id == no_value) continue;
      Binding& input = bindings_[id] = settled(std::move(bindings_[id]));
      if (input.host || !input.tensor || input.tensor.residence() != Residence::Gpu ||
          input.tensor.shape().elements() > max_fetched_elements)
        continue;
      input.host = std::make_shared<Array>(input.tensor.read_array());
      input.too_large_for_host = false;
    }
    apply(*node);
  }
}

Bindings Evaluation::run(const Body& body, Bindings inputs) {
  if (inputs.size() != body.input_values.size()) {
    fail(ErrorCode::BadFormat, "its {} takes {} inputs, but gets {}", body.name, body.input_values.size(),
         inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].constant = false;
    bindings_[body.input_values[i]] = std::move(inputs[i]);
  }
  for (const Node& node : body.nodes) apply(node);
  Bindings outputs;
  outputs.reserve(body.output_values.size());
  for (const ValueId id : body.output_values)
    outputs.push_back(mode_ == Mode::Wait ? settled(bindings_[id]) : bindings_[id]);
  return outputs;
}

Bindings Evaluation::trace(const Body& body, Bindings inputs, const Tensor& turn) {
  const auto restore = [mode = mode_, seed = seed_](Evaluation* self) {
    self->mode_ = mode;
    self->seed_ = seed;
  };
  const std::unique_ptr<Evaluation, decltype(restore)> restoring(this, restore);
  mode_ = Mode::Refuse;
  constexpr std::int64_t large_prime = 1'000'003;
  if (seed_ && turn) seed_ = seed_ * large_prime + turn;
  return run(body, std::move(inputs));
}

/// Drops the constants that only served to make others, so that their textures go once those are computed.
void Evaluation::release_folded_constants() {
  const Graph& graph = network_.graph();
  std::vector<bool> needed(graph.values.size());
  for_each_body(graph, [&](const Body& body) {
    for (const ValueId id : body.output_values) needed[id] = true;
    for (const Node& node : body.nodes) {
      if (is_constant(node)) continue;
      for (const ValueId id : node.inputs) {
        if (id != no_value) needed[id] = true;
      }
    }
  });
  for (ValueId id = 0; id < needed.size(); ++id) {
    if (!needed[id]) network_.constants[id] = {.constant = network_.constants[id].constant};
  }
}

Binding Evaluation::output(std::size_t i) const {
  const ValueId id = network_.graph().output_values[i];
  const auto narrowed = [&](Binding value) {
    if (!value.tensor ||
        (value.narrow_type != ElementType::Float16 && value.narrow_type != ElementType::BFloat16))
      return value;
    value.tensor = rounded_to(value.tensor, std::exchange(value.narrow_type, ElementType::Undefined))
                       .named(network_.graph().values[id].name);
    if (std::exchange(value.host, nullptr)) try_on_host(value);
    return value;
  };
  Binding value = narrowed(bindings_[id]);
  if (!value.sequence) return value;
  auto items = std::make_shared<Bindings>();
  std::ranges::transform(*value.sequence, std::back_inserter(*items), narrowed);
  return {.sequence = std::move(items)};
}

}  // namespace tessera::models::detail
