// Results whose length depends on data, and what follows from them.

#include <tessera/ops/movement.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

/// `at` is [1, n], the positions of the n positive elements of x, and `kept` is those elements.
std::string after_selection(const std::string& nodes) {
  return R"((float[6] x) => (float[] y)
    <float zero = {0.0}, int64[1] first = {0}, int64[1] second = {1}, int64[1] two = {2}, int64[1] rest = {-1}, int64 none = {0}, int64 one = {1}> {
    positive = Greater(x, zero) at = NonZero(positive) list = Squeeze(at, first) kept = Gather(x, list) )" +
         nodes + "}";
}

Array with_positives(int count) {
  std::vector<float> values(6, -1);
  for (int i = 0; i < count; ++i) values[5 - i] = static_cast<float>(10 - i);
  return floats(values);
}

TEST_CASE("run waits for a count rather than work on a vast capacity") {
  // At its capacity, the product has 2^26 elements, or more than a tensor can.
  const std::int64_t capacity = GENERATE(1 << 10, 1 << 16);
  const models::Network network = text_network(R"((float[N] x, float[1, 65536] masks) => (float[] y)
    <float zero = {0.0}, int64[1] second = {1}> {
    positive = Greater(x, zero) kept = Compress(x, positive) rows = Unsqueeze(kept, second)
    all = MatMul(rows, masks) y = ReduceMax<axes = [1], keepdims = 0>(all) })",
                                               13);
  std::vector<float> x(static_cast<std::size_t>(capacity), -1);
  x[5] = 2;
  x[900] = 3;
  const Engine engine = shared_engine();
  const Tensor masks = engine.tensor({1, 65536}, std::vector<float>(65536, 0.5F));
  check_same(network.run({engine.tensor(floats(x)), masks}).at(0).read_array(), floats({1, 1.5}));
}

TEST_CASE("a count passes through the nodes that follow, in one plan that does not wait") {
  // For x = -1, -1, -1, 8, 9, 10.
  const auto [nodes, want] = GENERATE(table<std::string, Array>({
      {"y = Mul(kept, kept)", floats({64, 81, 100})},
      {"a = Unsqueeze(kept, second) b = Neg(a) c = Concat<axis = 1>(a, b) y = Transpose(c)",
       floats({2, 3}, {8, 9, 10, -8, -9, -10})},
      {"a = Unsqueeze(kept, second) c = Concat<axis = 1>(a, a) y = Reshape(c, rest)",
       floats({8, 8, 9, 9, 10, 10})},
      {"y = Concat<axis = 0>(kept, x)", floats({8, 9, 10, -1, -1, -1, 8, 9, 10})},
      {"y = Slice(kept, first, two)", floats({8, 9})},
      {"y = Gather(kept, rest)", floats({10})},
      {"y = ReduceMin(kept)", floats({8})},
      {"n = Size(kept) y = Cast<to = 1>(n)", floats({}, {3})},
      {"s = Shape(at) n = Gather(s, second) to = Concat<axis = 0>(n, two) a = Unsqueeze(kept, second) y = "
       "Expand(a, to)",
       floats({3, 2}, {8, 8, 9, 9, 10, 10})},
      {"s = Shape(kept) z = ConstantOfShape(s) y = Sub(z, kept)", floats({-8, -9, -10})},
      {"s = Shape(kept) n = Squeeze(s) r = Range(none, n, one) y = Cast<to = 1>(r)", floats({0, 1, 2})},
      {"m = ReduceMin(kept) c = Greater(kept, m) y = Compress<axis = 0>(kept, c)", floats({9, 10})},
  }));
  CAPTURE(nodes);
  const Engine engine = shared_engine();
  const models::Network network = text_network(after_selection(nodes));
  check_same(network.run({engine.tensor(with_positives(3))}).at(0).read_array(), want);

  const Tensor x = engine.input({6});
  const models::CountedOutput output = network.apply_counted({x}).at(0);
  const Plan plan = engine.compile({x}, {output.values, output.count ? output.count : x});
  CHECK_FALSE(plan.waits());
  const std::vector<Tensor> results = plan.run({engine.tensor(with_positives(3))});
  if (!output.count) return check_same(results[0].read_array(), want);
  const int count = results[1].read<int>().at(0);
  check_same(slice(results[0], output.axis, {0, count}).read_array(), want);
  for (const float room : slice(results[0], output.axis, {.start = count}).read<float>()) CHECK(room == 0);
  CHECK_ERROR(network.apply({x}), Unsupported, "'y'", "apply_counted");
}

TEST_CASE("run gives each count its exact shape, and compiles for none but the first") {
  const bool waits_midway = GENERATE(false, true);
  const Engine engine = make_engine();
  const models::Network network(
      engine, parse_model(model_file(after_selection(waits_midway ? "y = Tile(kept, two)"
                                                                  : "y = Concat<axis = 0>(kept, kept)"))));
  std::int64_t shaders = 0;
  for (const int count : {2, 0, 1, 6, 3, 5}) {
    std::vector<float> want;
    want.reserve(12);
    for (int i = 0; i < 2 * count; ++i) want.push_back(static_cast<float>(11 - count + i % count));
    check_same(network.run({engine.tensor(with_positives(count))}).at(0).read_array(), floats(want));
    if (shaders == 0) shaders = engine.statistics().shaders_generated;
    CHECK(engine.statistics().shaders_generated == shaders);
  }
  if (waits_midway)
    CHECK_ERROR(network.apply_counted({engine.input({6})}), Unsupported, "Tile 'y'", "exact length");
}

TEST_CASE("operators that mix the counted positions see no room") {
  const auto [nodes, want] = GENERATE(table<std::string, Array>({
      {"y = ReduceMean(kept)", floats({9})},
      {"y = CumSum<reverse = 1>(kept, none)", floats({27, 19, 10})},
      {"y = Slice(kept, rest, two)", floats(std::vector<float>{})},
      {"a = Unsqueeze(kept, second) y = Sub(a, kept)", floats({3, 3}, {0, -1, -2, 1, 0, -1, 2, 1, 0})},
      {"a = Slice(kept, first, second) y = Add(a, x)", floats({7, 7, 7, 16, 17, 18})},
  }));
  CAPTURE(nodes);
  check_same(text_network(after_selection(nodes))
                 .run({shared_engine().tensor(with_positives(3))})
                 .at(0)
                 .read_array(),
             want);
}

TEST_CASE("a selection from constants is made on the host") {
  const models::Network network = text_network(R"((float[N] x) => (int64[] y) {
    s = Shape(x) all = ConstantOfShape<value = bool[1] {1}>(s) y = NonZero(all) })");
  CHECK(network(shared_engine().input({3})).read<std::int64_t>() == std::vector<std::int64_t>{0, 1, 2});
}

}  // namespace
}  // namespace tessera::testing
