#include <cmath>

#include <tessera/unstable/inspect.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

constexpr int steps = 5;
constexpr int batch = 2;
constexpr int features = 3;
constexpr int hidden = 2;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// One direction of one sequence, from ONNX's equations.
struct PlainLayer {
  std::string type;
  int gates;
  std::vector<float> w;
  std::vector<float> r;
  std::vector<float> b;

  [[nodiscard]] double from_input(int direction, int row, const float* x) const {
    double sum = b[direction * 2 * gates * hidden + row];
    for (int i = 0; i < features; ++i)
      sum += double{w[(direction * gates * hidden + row) * features + i]} * x[i];
    return sum;
  }
  [[nodiscard]] double from_state(int direction, int row, const std::vector<double>& h) const {
    double sum = b[(direction * 2 + 1) * gates * hidden + row];
    for (int i = 0; i < hidden; ++i) sum += r[(direction * gates * hidden + row) * hidden + i] * h[i];
    return sum;
  }

  void step(int direction, const float* x, std::vector<double>& h, std::vector<double>& cell) const {
    const std::vector<double> old = h;
    const auto gate = [&](int which, int i, const std::vector<double>& state) {
      return from_input(direction, which * hidden + i, x) + from_state(direction, which * hidden + i, state);
    };
    std::vector<double> reset = old;
    for (int i = 0; i < hidden && type == "GRU"; ++i) reset[i] *= logistic(gate(1, i, old));
    for (int i = 0; i < hidden; ++i) {
      const double first = logistic(gate(0, i, old));
      if (type == "RNN") {
        h[i] = std::tanh(gate(0, i, old));
      } else if (type == "GRU") {
        h[i] = (1 - first) * std::tanh(gate(2, i, reset)) + first * old[i];
      } else {
        cell[i] = logistic(gate(2, i, old)) * cell[i] + first * std::tanh(gate(3, i, old));
        h[i] = logistic(gate(1, i, old)) * std::tanh(cell[i]);
      }
    }
  }
};

TEST_CASE("a bidirectional layer takes sequences of their own lengths", "[float32]") {
  const auto [type, gates] = GENERATE(table<std::string, int>({{"RNN", 1}, {"GRU", 3}, {"LSTM", 4}}));
  CAPTURE(type);
  const std::int64_t rows = std::int64_t{gates} * hidden;
  const std::vector<Array> inputs{scattered({steps, batch, features}), scattered({2, rows, features}),
                                  scattered({2, rows, hidden}), scattered({2, 2 * rows}), ints({5, 3})};
  const PlainLayer plain{type, gates, inputs[1].values<float>(), inputs[2].values<float>(),
                         inputs[3].values<float>()};
  const std::vector<float> x = inputs[0].values<float>();
  std::vector<float> all(std::size_t{steps} * 2 * batch * hidden);
  std::vector<float> last;
  for (int direction = 0; direction < 2; ++direction) {
    for (std::ptrdiff_t sequence = 0; sequence < batch; ++sequence) {
      const int length = inputs[4].values<int>()[sequence];
      std::vector<double> h(hidden);
      std::vector<double> cell(hidden);
      for (int i = 0; i < length; ++i) {
        const std::ptrdiff_t time = direction == 0 ? i : length - 1 - i;
        plain.step(direction, &x[(time * batch + sequence) * features], h, cell);
        std::ranges::copy(h, all.begin() + ((time * 2 + direction) * batch + sequence) * hidden);
      }
      last.insert(last.end(), h.begin(), h.end());
    }
  }
  const std::vector<Array> results = run_nodes(
      14, "y, h = " + type + R"(<direction = "bidirectional", hidden_size = 2>(a, b, c, d, e))", inputs);
  check_same(results.at(0), floats({steps, 2, batch, hidden}, all));
  check_same(results.at(1), floats({2, batch, hidden}, last));
}

TEST_CASE("an empty sequence ends in a state of zeros") {
  const Array one = floats({1, 1, 1}, {1});
  const std::vector<Array> results =
      run_nodes(14, R"(y, h = RNN<hidden_size = 1, activations = ["Relu"]>(a, b, b, c, d, e))",
                {counting({2, 2, 1}), one, floats({1, 2}, {0, 0}), ints({0, 2}), floats({1, 2, 1}, {7, 7})});
  check_same(results.at(1), floats({1, 2, 1}, {0, 13}));
}

TEST_CASE("an LSTM with quantised weights is the LSTM of what they stand for", "[float32]") {
  const auto bytes = [](const Shape& shape, const std::vector<std::uint8_t>& values) {
    return Array::of<std::uint8_t>(shape, values);
  };
  const Array x = scattered({3, 1, 2});
  const Array bias = scattered({1, 8});
  const Array state = scattered({1, 1, 1});
  const Array peepholes = scattered({1, 3});
  const std::vector<Array> got = run_nodes(
      14, "y = com.microsoft.DynamicQuantizeLSTM<hidden_size = 1>(a, b, c, d, e, f, f, g, h, i, j, k)",
      {x, bytes({1, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}), bytes({1, 1, 4}, {3, 3, 3, 3}), bias, ints({3}), state,
       peepholes, floats({0.25}), bytes({1}, {4}), floats({1, 4}, {1, 0.5, 2, 1}),
       bytes({1, 4}, {2, 2, 4, 3})});
  const std::vector<Array> want =
      run_nodes(14, "y = LSTM<hidden_size = 1>(a, b, c, d, e, f, f, g)",
                {x, floats({1, 4, 2}, {-0.75, 0.25, -0.5, 0.5, -0.25, 0.75, 0, 1}),
                 floats({1, 4, 1}, {1, 0.5, -2, 0}), bias, ints({3}), state, peepholes});
  check_same(got.at(0), want.at(0));
}

TEST_CASE("a recurrent layer's plan and programs do not grow with its sequence") {
  const Engine engine = make_engine();
  const models::Network network(
      engine,
      parse_model(model_file(
          "(float[] x, float[] w, float[] r) => (float[] y) { y = LSTM<hidden_size = 8>(x, w, r) }")));
  const auto passes_for = [&](std::int64_t length) {
    const Tensor x = engine.input({length, 1, 4});
    const Tensor y =
        network.apply({x, engine.tensor(scattered({1, 32, 4})), engine.tensor(scattered({1, 32, 8}))})[0];
    const Plan plan = engine.compile({x}, {y}, {.deferred = true});
    CHECK_FALSE(plan.waits());
    return unstable::passes(plan);
  };
  const std::vector<unstable::PassInfo> brief = passes_for(10);
  const std::vector<unstable::PassInfo> lasting = passes_for(10'000);
  REQUIRE(lasting.size() == brief.size());
  for (std::size_t i = 0; i < brief.size(); ++i) {
    if (brief[i].turns > 1) CHECK(lasting[i].glsl.size() < brief[i].glsl.size() * 3 / 2);
  }
  CHECK(std::ranges::count(lasting, 10'000, &unstable::PassInfo::turns) == 4);
}

}  // namespace
}  // namespace tessera::testing
