// LSTM and RNN, for one step or a sequence. Each gate has weights of its own, which so stay as small as they
// are stored. All that depends on the input alone is computed before the loop.

#include <array>
#include <functional>

#include <tessera/ops/control.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>

#include "ops/model/tflite/layer.hpp"

namespace tessera::models::detail::tflite {
namespace {

using Tensors = std::vector<Tensor>;

Tensor cell_activation(const Call& call, const Tensor& x) {
  switch (const std::int64_t activation = call.integer("cell_activation", 0)) {
    case 0:
      return x;
    case 1:
      return relu(x);
    case 2:
      return clip(x, -1, 1);
    case 3:
      return clip(x, 0, 6);
    case 4:
      return tanh(x);
    default:
      fail(ErrorCode::Unsupported, "the activation {} is not supported", activation);
  }
}

/// Weights of rank 1 are the diagonal of a matrix.
Tensor weighted(const Tensor& x, const Tensor& weights) {
  return weights.rank() == 1 ? x * weights : matmul(x, weights, {.transpose_b = true});
}

Tensor with_bias(const Call& call, const Tensor& x, std::size_t bias) {
  return call.has(bias) ? x + call[bias] : x;
}

Tensor clipped_by(const Call& call, const Tensor& x, std::string_view option) {
  const float bound = call.real(option, 0);
  return bound > 0 ? clip(x, -bound, bound) : x;
}

/// From one step of the input's shares, and the state, to the next state, whose first tensor is the output.
using Cell = std::function<Tensors(const Tensors& shares, const Tensors& state)>;

/// The outputs of all steps, and then the last state. `state` has the features of each tensor last.
Results recur(const Call& call, const Tensors& shares, Tensors state, const Cell& cell) {
  const Shape& input = call[0].shape();
  require(input.rank() == 2 || input.rank() == 3, "the input {} must have rank 2 or 3", input);
  const int time = call.flag("time_major") || call.node().type == "LSTM" ? 0 : 1;
  for (Tensor& part : state)
    part = broadcast_to(part, {input[input.rank() == 2 ? 0 : 1 - time], part.shape()[-1]});
  if (input.rank() == 2) {
    state = cell(shares, state);
    state.insert(state.begin(), Tensor(state.front()));
    return state;
  }
  LoopValues last =
      iterate(call.engine(), input[time], state, [&](const Tensor& turn, const Tensors& carried) {
        Tensors now;
        for (const Tensor& share : shares) now.push_back(share ? gather(share, turn, time) : share);
        const Tensors next = cell(now, carried);
        return LoopValues{next, {next.front()}};
      });
  last.carried.insert(last.carried.begin(), transpose(last.stacked.front(), {time, 1 - time, 2}));
  return last.carried;
}

/// The inputs are x, its weights, those of the state, the bias and the state.
Results plain_cells(const Call& call) {
  return recur(call, {with_bias(call, weighted(call[0], call[1]), 3)}, {call[4]},
               [&](const Tensors& shares, const Tensors& state) {
                 return Tensors{cell_activation(call, weighted(state[0], call[2]) + shares[0])};
               });
}

enum Gate : std::size_t { InputGate, ForgetGate, CellGate, OutputGate };

/// Where an LSTM has its inputs. Most are the first of one for each gate.
namespace lstm_input {
constexpr std::size_t weights = 1;
constexpr std::size_t recurrent_weights = 5;
constexpr std::size_t peepholes = 9;  ///< The cell's gate has none.
constexpr std::size_t biases = 12;
constexpr std::size_t projection = 16;  ///< Its bias follows.
constexpr std::size_t state = 18;       ///< The output, and then the cell.
constexpr std::size_t norm_scales = 20;
}  // namespace lstm_input

/// Without weights of its own, the input gate lets in as much as is forgotten.
Results memory_cells(const Call& call) {
  using namespace lstm_input;
  Tensors shares(4);
  for (std::size_t gate = call.has(weights) ? InputGate : ForgetGate; gate <= OutputGate; ++gate)
    shares[gate] = weighted(call[0], call[weights + gate]);
  const std::int64_t cells = shares[OutputGate].shape()[-1];
  const std::int64_t outputs = call.has(projection) ? call[projection].shape()[0] : cells;
  const Tensors initial{reshape(call[state], {-1, outputs}), reshape(call[state + 1], {-1, cells})};

  return recur(call, shares, initial, [&](const Tensors& now, const Tensors& before) {
    const auto sum_of = [&](Gate gate, const Tensor& cell) {
      Tensor sum = weighted(before[0], call[recurrent_weights + gate]) + now[gate];
      const std::size_t peephole = peepholes + std::min(gate, CellGate);
      if (gate != CellGate && call.has(peephole)) sum += cell * call[peephole];
      if (call.has(norm_scales + gate))
        sum = layer_norm(sum, {.scale = call[norm_scales + gate], .epsilon = 1e-8F});
      return with_bias(call, sum, biases + gate);
    };
    const Tensor kept = sigmoid(sum_of(ForgetGate, before[1]));
    const Tensor admitted = now[InputGate] ? sigmoid(sum_of(InputGate, before[1])) : 1 - kept;
    const Tensor cell = clipped_by(
        call, kept * before[1] + admitted * cell_activation(call, sum_of(CellGate, {})), "cell_clip");
    Tensor output = sigmoid(sum_of(OutputGate, cell)) * cell_activation(call, cell);
    if (call.has(projection))
      output = clipped_by(call, with_bias(call, weighted(output, call[projection]), projection + 1),
                          "projection_clip");
    return Tensors{output, cell};
  });
}

/// The inputs are x, the last output, the weights of both, the bias and the cell. It also gives its workings.
Results basic_memory_cell(const Call& call) {
  const Tensor both = concat({call[0], call[1]}, -1);
  const Tensor sums = with_bias(call, weighted(both, call[2]), 3);
  const Tensors gates = split_evenly(sums, 4, -1);
  const Tensor cell = sigmoid(gates[0]) * tanh(gates[1]) + sigmoid(gates[2]) * call[4];
  return {sigmoid(gates[3]) * tanh(cell), cell, both, sums};
}

constexpr Operator rnn_operator{.apply = plain_cells};
constexpr Operator lstm_operator{.apply = memory_cells};
constexpr Operator basic_lstm_operator{.apply = basic_memory_cell};

/// The inputs from `first_state` on are variables, which it changes.
Outputs with_state(Layer& layer, const Operator& op, std::size_t first_state, std::size_t states) {
  ValueIds inputs{layer.real(0)};
  while (inputs.size() < layer.input_count()) inputs.push_back(layer.weights(inputs.size()));
  const ValueIds results = layer.apply(op, inputs, states + 1);
  for (std::size_t i = 0; i < states; ++i)
    layer.scope().set_real(layer.input_index(first_state + i), results[i + 1]);
  return results.front();
}

Outputs rnn_layer(Layer& layer) { return with_state(layer, rnn_operator, 4, 1); }

Outputs lstm_layer(Layer& layer) {
  if (layer.integer("is_basic") != 0) {
    return layer.apply(basic_lstm_operator,
                       {layer.real(0), layer.real(1), layer.real(2), layer.bias(3, 0, 2), layer.real(4)}, 4);
  }
  if (layer.input_count() <= lstm_input::state) return layer.refuse("with its state in its outputs");
  return with_state(layer, lstm_operator, lstm_input::state, 2);
}

constexpr auto recurrent_table = std::to_array<Translation>({
    {"LSTM", lstm_layer},
    {"RNN", rnn_layer},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm_layer},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", rnn_layer},
});

}  // namespace

std::span<const Translation> recurrent_translations() { return recurrent_table; }

}  // namespace tessera::models::detail::tflite
