// LSTM, GRU and RNN. All that depends on the input alone is one product before the loop, and both directions
// take their turns together. Tensors in a turn are [directions, batch, features].

#include <array>
#include <functional>

#include <tessera/ops/control.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/model/operator.hpp"

namespace tessera::models::detail {
namespace {

struct Activation {
  std::string_view name;
  Tensor (*apply)(const Tensor& x, float alpha, float beta);
  std::optional<float> alpha;  ///< The default, if it takes one.
  std::optional<float> beta;
};

constexpr auto activation_table = std::to_array<Activation>({
    {"affine", [](const Tensor& x, float a, float b) { return x * a + b; }, 1, 0},
    {"elu", [](const Tensor& x, float a, float) { return elu(x, a); }, 1},
    {"hardsigmoid", [](const Tensor& x, float a, float b) { return hard_sigmoid(x, a, b); }, 0.2F, 0.5F},
    {"leakyrelu", [](const Tensor& x, float a, float) { return leaky_relu(x, a); }, 0.01F},
    {"relu", [](const Tensor& x, float, float) { return relu(x); }},
    {"scaledtanh", [](const Tensor& x, float a, float b) { return tanh(x * b) * a; }, 1, 1},
    {"sigmoid", [](const Tensor& x, float, float) { return sigmoid(x); }},
    {"softplus", [](const Tensor& x, float, float) { return softplus(x); }},
    {"softsign", [](const Tensor& x, float, float) { return softsign(x); }},
    {"tanh", [](const Tensor& x, float, float) { return tanh(x); }},
    {"thresholdedrelu", [](const Tensor& x, float a, float) { return where(greater(x, a), x, 0); }, 1},
});

/// Those of the first direction, and then those of the second, with the parameters that each takes in turn.
std::vector<Activation> activations_of(const Call& call, const std::vector<std::string>& defaults,
                                       std::int64_t directions) {
  auto names = call.node().attribute<std::vector<std::string>>("activations", defaults);
  require(names.size() >= defaults.size(), "it needs {} activations, but has {}", defaults.size(),
          names.size());
  while (names.size() < defaults.size() * directions) names.push_back(names[names.size() - defaults.size()]);
  const auto alphas = call.node().attribute<std::vector<float>>("activation_alpha");
  const auto betas = call.node().attribute<std::vector<float>>("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> chosen;
  for (std::string& name : names) {
    for (char& letter : name)
      letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    const auto found = std::ranges::find(activation_table, name, &Activation::name);
    if (found == activation_table.end())
      fail(ErrorCode::Unsupported, "the activation '{}' is not supported", name);
    Activation& own = chosen.emplace_back(*found);
    if (own.alpha && alpha != alphas.end()) own.alpha = *alpha++;
    if (own.beta && beta != betas.end()) own.beta = *beta++;
  }
  return chosen;
}

class RecurrentLayer {
 public:
  /// From the input's share of the gates, and the state, to the next state, whose first tensor is the output.
  using Cell = std::function<std::vector<Tensor>(const Tensor& gates, const std::vector<Tensor>& state)>;

  RecurrentLayer(const Call& call, std::int64_t gates, const std::vector<std::string>& default_activations)
      : call_(call),
        reverses_(call.choice<std::vector<bool>>(
            "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})),
        directions_(std::ssize(reverses_)),
        x_(in_layout(call[0])),
        hidden_(call[2].shape()[-1]),
        activations_(activations_of(call, default_activations, directions_)),
        activations_each_(default_activations.size()) {
    require(call[1].shape() == Shape{directions_, gates * hidden_, x_.shape()[2]} &&
                call[2].shape() == Shape{directions_, gates * hidden_, hidden_} &&
                call.integer("hidden_size", hidden_) == hidden_,
            "the weights {} and {} do not suit the input {} in {} directions", call[1].shape(),
            call[2].shape(), call[0].shape(), directions_);
    const Tensor biases = call.has(3) ? call.reshaped(3, {directions_, 1, 2 * gates * hidden_})
                                      : zeros(call.engine(), {directions_, 1, 2 * gates * hidden_});
    biases_ = split_evenly(biases, 2, 2);
  }

  [[nodiscard]] const Tensor& input_bias() const { return biases_[0]; }
  [[nodiscard]] const Tensor& recurrent_bias() const { return biases_[1]; }

  /// `count` gates from the `first` on, along an axis.
  [[nodiscard]] Tensor gates_in(const Tensor& all, std::int64_t first, std::int64_t count = 1,
                                int axis = -1) const {
    return slice(all, axis, {first * hidden_, (first + count) * hidden_});
  }

  [[nodiscard]] Tensor activate(std::size_t which, Tensor x, bool clips = true) const {
    if (clips && call_.has("clip")) x = clip(x, -call_.real("clip", 0), call_.real("clip", 0));
    const auto apply = [&](const Activation& f) {
      return f.apply(x, f.alpha.value_or(0), f.beta.value_or(0));
    };
    const Activation& first = activations_[which];
    const Activation& last = activations_[which + (directions_ - 1) * activations_each_];
    if (first.name == last.name && first.alpha == last.alpha && first.beta == last.beta) return apply(first);
    return where(call_.engine().tensor({2, 1, 1}, {true, false}), apply(first), apply(last));
  }

  /// `states` are inputs 5 on. `bias` is added to the input's share of the gates.
  [[nodiscard]] Results run(std::size_t states, const Tensor& bias, const Cell& cell) const {
    const std::int64_t steps = x_.shape()[0];
    const std::int64_t batch = x_.shape()[1];
    const Tensor rows = reshape(in_each_direction(x_), {directions_, steps * batch, x_.shape()[2]});
    const Tensor gates = reshape(matmul(rows, call_[1], {.transpose_b = true}) + bias,
                                 {directions_, steps, batch, call_[1].shape()[1]});
    Tensor is_inside;
    if (call_.has(4)) {
      const Tensor times = reshape(arange(call_.engine(), 0, steps), {steps, 1, 1});
      is_inside = in_each_direction(less(times, call_.reshaped(4, {batch, 1})));
    }
    std::vector<Tensor> initial;
    for (std::size_t i = 5; i < 5 + states; ++i) {
      const Shape shape{directions_, batch, hidden_};
      initial.push_back(call_.has(i) ? broadcast_to(in_layout(call_[i]), shape)
                                     : zeros(call_.engine(), shape));
    }

    const auto take_turn = [&](const Tensor& turn, const std::vector<Tensor>& state) {
      LoopValues next{cell(steps == 1 ? squeeze(gates, {1}) : gather(gates, turn, 1), state)};
      const Tensor counts = is_inside ? gather(is_inside, turn, 1) : Tensor();
      if (call_.node().output(0) != no_value)
        next.stacked = {counts ? where(counts, next.carried[0], 0) : next.carried[0]};
      for (std::size_t i = 0; i < states && counts; ++i)
        next.carried[i] = where(counts, next.carried[i], state[i]);
      return next;
    };
    // A model that streams takes one step at a time, and needs no loop.
    const LoopValues last = steps == 1 ? take_turn(call_.engine().tensor({}, {0}), initial)
                                       : iterate(call_.engine(), steps, initial, take_turn);
    Results results = Tensor();
    if (!last.stacked.empty())
      results[0] = outputs_in_order(reshape(last.stacked[0], {steps, directions_, batch, hidden_}));
    // As in ONNX Runtime, an empty sequence ends with zeros, whatever its initial state.
    for (const Tensor& state : last.carried) {
      results.push_back(
          in_layout(call_.has(4) ? where(greater(call_.reshaped(4, {batch, 1}), 0), state, 0) : state));
    }
    return results;
  }

 private:
  /// Swaps the first two axes if the batch comes first.
  [[nodiscard]] Tensor in_layout(const Tensor& x) const {
    require(x.rank() == 3, "{} must have rank 3", x.shape());
    return call_.flag("layout") ? transpose(x, {1, 0, 2}) : x;
  }

  /// From [time, ...] to [directions, turns, ...].
  [[nodiscard]] Tensor in_each_direction(const Tensor& x) const {
    std::vector<Tensor> each;
    each.reserve(reverses_.size());
    for (const bool reverses : reverses_) each.push_back(reverses ? flip(x, {0}) : x);
    return stack(each);
  }

  [[nodiscard]] Tensor outputs_in_order(const Tensor& by_turn) const {
    std::vector<Tensor> each = split_evenly(by_turn, directions_, 1);
    if (reverses_.back()) each.back() = flip(each.back(), {0});
    const Tensor outputs = concat(each, 1);
    return call_.flag("layout") ? transpose(outputs, {2, 0, 1, 3}) : outputs;
  }

  const Call& call_;
  std::vector<bool> reverses_;
  std::int64_t directions_;
  Tensor x_;  ///< [time, batch, features]
  std::int64_t hidden_;
  std::vector<Activation> activations_;
  std::size_t activations_each_;
  std::vector<Tensor> biases_;
};

Tensor times_weights(const Tensor& state, const Tensor& weights) {
  return matmul(state, weights, {.transpose_b = true});
}

Results simple_rnn(const Call& call) {
  const RecurrentLayer layer(call, 1, {"Tanh"});
  return layer.run(1, layer.input_bias() + layer.recurrent_bias(),
                   [&](const Tensor& gates, const std::vector<Tensor>& state) {
                     return std::vector{layer.activate(0, times_weights(state[0], call[2]) + gates)};
                   });
}

/// The gates are update, reset and hidden.
Results gated_recurrent_unit(const Call& call) {
  const RecurrentLayer layer(call, 3, {"Sigmoid", "Tanh"});
  const bool resets_last = call.flag("linear_before_reset");
  const std::int64_t at_once = resets_last ? 3 : 2;
  const Tensor weights = layer.gates_in(call[2], 0, at_once, 1);
  return layer.run(1, layer.input_bias(), [&](const Tensor& gates, const std::vector<Tensor>& state) {
    const Tensor& h = state[0];
    const Tensor own = times_weights(h, weights) + layer.gates_in(layer.recurrent_bias(), 0, at_once);
    const Tensor update = layer.activate(0, layer.gates_in(gates, 0) + layer.gates_in(own, 0));
    const Tensor reset = layer.activate(0, layer.gates_in(gates, 1) + layer.gates_in(own, 1));
    const Tensor remembered = resets_last ? reset * layer.gates_in(own, 2)
                                          : times_weights(reset * h, layer.gates_in(call[2], 2, 1, 1)) +
                                                layer.gates_in(layer.recurrent_bias(), 2);
    return std::vector{(1 - update) * layer.activate(1, remembered + layer.gates_in(gates, 2)) + update * h};
  });
}

/// The gates are input, output, forget and cell. The first three may have peepholes.
Results long_short_term_memory(const Call& call) {
  const RecurrentLayer layer(call, 4, {"Sigmoid", "Tanh", "Tanh"});
  return layer.run(2, layer.input_bias() + layer.recurrent_bias(),
                   [&](const Tensor& from_input, const std::vector<Tensor>& state) {
                     const Tensor gates = times_weights(state[0], call[2]) + from_input;
                     const auto gate = [&](int which, const Tensor& cell) {
                       Tensor sum = layer.gates_in(gates, which);
                       if (call.has(7)) sum += layer.gates_in(unsqueeze(call[7], {1}), which) * cell;
                       return layer.activate(0, sum);
                     };
                     const Tensor input = gate(0, state[1]);
                     const Tensor forget = call.flag("input_forget") ? 1 - input : gate(2, state[1]);
                     const Tensor cell =
                         forget * state[1] + input * layer.activate(1, layer.gates_in(gates, 3));
                     return std::vector{gate(1, cell) * layer.activate(2, cell, false), cell};
                   });
}

constexpr auto recurrent_table = std::to_array<Operator>({
    {"GRU", gated_recurrent_unit},
    {"LSTM", long_short_term_memory},
    {"RNN", simple_rnn},
});

}  // namespace

std::span<const Operator> recurrent_operators() { return recurrent_table; }

}  // namespace tessera::models::detail
