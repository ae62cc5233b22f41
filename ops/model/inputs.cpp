// What a network is given: its weights, and the inputs of each application.

#include <algorithm>

#include <tessera/ops/elementwise.hpp>

#include "ops/model/evaluation.hpp"
#include "ops/model/narrow_types.hpp"

namespace tessera::models::detail {
namespace {

/// A larger input is data, even if a shape follows from it.
constexpr std::int64_t max_setting_elements = 1 << 12;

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

void check_tensor(const NetworkState& network, const Port& port, const Tensor& input) {
  require(input && input.engine() == network.engine, "the input '{}' is not a tensor of the network's engine",
          port.name);
  // The tensors of a sequence are seldom declared rightly.
  require(port.is_sequence || has_declared_shape(port, input.shape(), network.options.any_size),
          "an input has the wrong shape: the model takes {}, but got {}{}", to_string(port), input.shape(),
          is_batch_for(port, input.shape()) && input.shape()[0] != 1 ? "; apply_batch takes a batch" : "");
  require(converts(input.dtype(), port.dtype), "an input has the wrong dtype: the model takes {}, but got {}",
          to_string(port), input.dtype());
}

}  // namespace

void bind_weights(NetworkState& network) {
  for (const Value& value : network.graph().values) {
    Binding& binding = network.constants.emplace_back();
    if (!value.constant) continue;
    const Tensor stored = network.engine.shared_tensor(value.constant).named(value.name);
    const bool is_decoded = value.packing || stored.dtype() == DType::Float16;
    binding = {.tensor = value.packing ? unpack_bits(stored, *value.packing) : widened(stored),
               .host = is_decoded ? nullptr : value.constant,
               .constant = true,
               .too_large_for_host = is_decoded && stored.shape().elements() > max_setting_elements,
               .narrow_type = if_narrow(value.type)};
  }
}

void check_inputs(const NetworkState& network, const std::vector<Datum>& inputs) {
  const std::vector<Port>& ports = network.graph().inputs;
  if (inputs.size() != ports.size()) {
    std::string names;
    for (const Port& port : ports) names += (names.empty() ? " (" : ", ") + port.name;
    fail(ErrorCode::InvalidArgument, "the model takes {} input{}{}, but got {}", ports.size(),
         ports.size() == 1 ? "" : "s", names.empty() ? "" : names + ")", inputs.size());
  }
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    const auto* tensor = std::get_if<Tensor>(&inputs[i]);
    if (port.is_optional && tensor != nullptr && !*tensor) continue;
    require(port.is_sequence == (tensor == nullptr), "the model takes {}, but got {}", to_string(port),
            tensor != nullptr ? "a tensor; use run_data" : "a sequence");
    for (const Tensor& each :
         tensor != nullptr ? std::vector{*tensor} : std::get<std::vector<Tensor>>(inputs[i]))
      check_tensor(network, port, each);
  }
}

bool is_batch_for(const Port& port, const Shape& shape) {
  return port.shape && shape.rank() > 0 && std::ssize(*port.shape) == shape.rank() &&
         port.shape->front().size == 1;
}

bool is_setting(const Port& port, const Tensor& input) {
  return port.decides_shapes && input.shape().elements() <= max_setting_elements;
}

}  // namespace tessera::models::detail
