// The random operators, by their distributions.

#include <cmath>
#include <set>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

constexpr std::int64_t draws = 20'000;

/// To about five standard errors.
void check_moments(const Array& drawn, double mean, double deviation) {
  REQUIRE(drawn.shape.elements() == draws);
  double sum = 0;
  double squares = 0;
  for (const double value : drawn.values<double>()) {
    sum += value;
    squares += (value - mean) * (value - mean);
  }
  CHECK(sum / draws == Approx(mean).margin(5 * deviation / std::sqrt(draws)));
  CHECK(std::sqrt(squares / draws) == Approx(deviation).epsilon(0.03));
}

TEST_CASE("each random operator has its distribution") {
  const Array quarters = floats(std::vector<float>(draws, 0.25F));
  const auto drawn = [](const std::string& nodes, const std::vector<Array>& inputs) {
    return run_nodes(18, nodes, inputs).at(0);
  };
  check_moments(drawn("y = RandomUniform<shape = [100, 200], low = 2.0, high = 8.0>()", {}), 5, std::sqrt(3));
  check_moments(drawn("y = RandomUniformLike(a)", {quarters}), 0.5, std::sqrt(1.0 / 12));
  check_moments(drawn("y = RandomNormal<shape = [20000], mean = -3.0, scale = 2.0, seed = 5.0>()", {}), -3,
                2);
  check_moments(drawn("y = RandomNormalLike(a)", {quarters}), 0, 1);
  check_moments(drawn("y = Bernoulli(a)", {quarters}), 0.25, std::sqrt(3.0 / 16));
  // Classes 0, 2 and 3 have the chances 1/4, 1/4 and 1/2.
  const Array classes =
      drawn("y = Multinomial<sample_size = 20000>(a)", {floats({1, 4}, {0, -99, 0, std::log(2.0F)})});
  check_moments(classes, 2, std::sqrt(1.5));
  CHECK(std::ranges::count(classes.values<int>(), 1) == 0);
}

TEST_CASE("each node, each turn and each run draws other numbers") {
  const models::Network network = text_network(R"(() => (float[] y) <int64 turns = {4}> {
    all = Loop(turns) <body = b (int64 i, bool c) => (bool d, float[] pair) {
      d = Identity(c) u = RandomNormal<shape = [8]>() v = RandomNormal<shape = [8]>() pair = Concat<axis = 0>(u, v) }>
    y = Identity(all) })");
  std::set<std::vector<float>> seen;
  for (int run = 0; run < 2; ++run) {
    const std::vector<float> numbers = network.run({}).at(0).read<float>();
    for (auto first = numbers.begin(); first != numbers.end(); first += 8) seen.emplace(first, first + 8);
  }
  CHECK(seen.size() == 16);
}

}  // namespace
}  // namespace tessera::testing
