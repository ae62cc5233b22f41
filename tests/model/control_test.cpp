// If, Loop, Scan and sequences, beyond what the conformance cases show.

#include <tessera/unstable/inspect.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

Tensor on_engine(const Array& values) { return shared_engine().tensor(values); }

Plan plan_of(const models::Network& network, const Shape& shape) {
  const Tensor x = shared_engine().input(shape);
  return shared_engine().compile({x}, {network.apply({x}).at(0)});
}

/// A loop over x with this trip count and this body, from (i, c, v) to (d, w).
models::Network loop_over_x(const std::string& trips, const std::string& body,
                            const models::NetworkOptions& options = {}) {
  return text_network("(float[N] x) => (float[] y) <bool yes = {1}, int64 trips = {" + trips +
                          "}, int64 nine = {9}, float hundred = {100.0}> { y = Loop(trips, yes, x) <body = b "
                          "(int64 i, bool c, float[] v) => (bool d, float[] w) {" +
                          body + "}> }",
                      18, options);
}

const std::string unbounded = "9223372036854775807";

TEST_CASE("a condition that follows from a shape is decided on the host") {
  const models::Network network = text_network(R"((float[N] x) => (float[] y) <int64 two = {2}> {
    n = Size(x) c = Equal(n, two)
    y = If(c) <then_branch = t () => (float[] a) { a = Neg(x) }, else_branch = e () => (float[] b) { b = Concat<axis = 0>(x, x) }> })");
  CHECK_FALSE(plan_of(network, {2}).waits());
  CHECK(network.run({on_engine(floats({1, 2}))})[0].read<float>() == Floats{-1, -2});
  CHECK(network.run({on_engine(floats({3}))})[0].read<float>() == Floats{3, 3});
}

TEST_CASE("a condition on data is a branch of one plan, or else run waits for it") {
  const auto network_with = [](const std::string& otherwise) {
    return text_network(R"((float[N] x) => (float[] y) <float zero = {0.0}> {
      s = ReduceSum<keepdims = 0>(x) c = Greater(s, zero)
      r = If(c) <then_branch = t () => (float[] a) { a = Neg(x) }, else_branch = e () => (float[] b) { b = )" +
                        otherwise + " }> y = Add(r, r) }");
  };
  const models::Network alike = network_with("Mul(x, x)");
  CHECK_FALSE(alike.model().inputs()[0].decides_shapes);
  const Plan plan = plan_of(alike, {2});
  CHECK(plan.waits());
  CHECK(plan.run({on_engine(floats({1, 2}))})[0].read<float>() == Floats{-2, -4});
  CHECK(plan.run({on_engine(floats({1, -2}))})[0].read<float>() == Floats{2, 8});

  const models::Network unlike = network_with("Concat<axis = 0>(x, x)");
  CHECK_ERROR(plan_of(unlike, {2}), Unsupported, "If 'r'", "Network::run");
  CHECK(unlike.run({on_engine(floats({1, 2}))})[0].read<float>() == Floats{-2, -4});
  CHECK(unlike.run({on_engine(floats({1, -2}))})[0].read<float>() == Floats{2, -4, 2, -4});
}

TEST_CASE("a loop whose turns the host can count neither grows its plan nor waits") {
  const Plan few = plan_of(loop_over_x("5", "d = Identity(c) w = Add(v, x)"), {2});
  const Plan many = plan_of(loop_over_x("500", "d = Identity(c) w = Add(v, x)"), {2});
  const Plan by_condition = plan_of(loop_over_x(unbounded, "d = Less(i, nine) w = Add(v, x)"), {2});
  for (const Plan& plan : {many, by_condition}) {
    CHECK(unstable::passes(plan).size() == unstable::passes(few).size());
    CHECK_FALSE(plan.waits());
  }
  CHECK(many.run({on_engine(floats({1, 2}))})[0].read<float>() == Floats{501, 1002});
  CHECK(by_condition.run({on_engine(floats({1, 2}))})[0].read<float>() == Floats{11, 22});
}

TEST_CASE("a loop that ends on data waits in each turn, whether or not its shapes change") {
  const std::string ends = " s = ReduceSum<keepdims = 0>(w) d = Less(s, hundred)";
  const Plan plan = plan_of(loop_over_x(unbounded, "w = Add(v, v)" + ends), {2});
  CHECK(plan.waits());
  CHECK(plan.run({on_engine(floats({1, 2}))})[0].read<float>() == Floats{64, 128});
  CHECK(plan_of(loop_over_x("3", "w = Add(v, v)" + ends), {2})
            .run({on_engine(floats({1, 2}))})[0]
            .read<float>() == Floats{8, 16});
  const models::Network growing = loop_over_x(unbounded, "w = Concat<axis = 0>(v, x)" + ends);
  CHECK(growing.run({on_engine(floats({30}))})[0].read<float>() == Floats(4, 30));
  CHECK(growing.run({on_engine(floats({60}))})[0].read<float>() == Floats(2, 60));
}

TEST_CASE("what a loop of unknown length stacks has that length") {
  const models::Network network =
      text_network(R"((float[1] x) => (float[] all) <bool yes = {1}, int64 most = {99}, float ten = {10.0}> {
    last, all = Loop(most, yes, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w, float[] seen) {
      w = Add(v, v) s = ReduceSum<keepdims = 0>(w) d = Less(s, ten) seen = Identity(v) }> })");
  check_same(network.run({on_engine(floats({1}))})[0].read_array(), floats({4, 1}, {1, 2, 4, 8}));
  check_same(network.run({on_engine(floats({7}))})[0].read_array(), floats({1, 1}, {7}));
}

TEST_CASE("a loop of no turns stacks what its body declares") {
  const models::Network network = text_network(R"((int64[4] x) => (int64[] y)
    <int64 none = {0}, bool yes = {1}, int64[1] first = {0}, int64[1] two = {2}> {
    y = Loop(none, yes) <body = b (int64 i, bool c) => (bool d, int64[2] pair) {
      d = Identity(c) from = Unsqueeze(i, first) to = Add(from, two) pair = Slice(x, from, to) }> })");
  check_same(network.run({on_engine(longs({1, 2, 3, 4}))}).at(0).read_array(),
             Array::of<std::int64_t>({0, 2}, {}));
}

TEST_CASE("a body's condition ends a loop that has only a trip count") {
  const models::Network network =
      text_network(R"((int64[1] x) => (int64[] y) <int64 trips = {6}, int64 two = {2}> {
    y = Loop(trips) <body = b (int64 i, bool c) => (bool d, int64[1] sum) { d = Less(i, two) sum = Add(x, i) }> })");
  check_same(network.run({on_engine(longs({5}))}).at(0).read_array(),
             Array::of<std::int64_t>({3, 1}, std::vector<std::int64_t>{5, 6, 7}));
}

TEST_CASE("a loop that never ends stops at its limit") {
  const std::string on_data = " s = ReduceSum<keepdims = 0>(w) d = Less(s, hundred)";
  const std::string body =
      GENERATE_COPY(std::string("d = Identity(c) w = Neg(v)"), "d = Equal(i, i) w = Neg(v)",
                    "w = Neg(v)" + on_data, "w = Concat<axis = 0>(v, x)" + on_data);
  CAPTURE(body);
  CHECK_ERROR(loop_over_x(unbounded, body, {.max_turns = 20}).run({on_engine(floats({0}))}), LimitExceeded,
              "20 turns");
}

TEST_CASE("a scan goes either way along any axis") {
  const models::Network network =
      text_network(R"((float[2] first, float[2, 4] x) => (float[] total, float[] sums) {
    total, sums = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [-1],
      body = b (float[] s, float[] column) => (float[] t, float[] u) { t = Add(s, column) u = Identity(t) }> })");
  const std::vector<Tensor> results = network.run({on_engine(floats({0, 100})), on_engine(counting({2, 4}))});
  check_same(results[0].read_array(), floats({10, 126}));
  check_same(results[1].read_array(), floats({2, 4}, {4, 7, 9, 10, 108, 115, 121, 126}));
}

TEST_CASE("a sequence comes out of run_data alone") {
  const models::Network network = text_network("(float[2] x) => (float[] y) { y = SplitToSequence(x) }");
  CHECK_ERROR(network.run({on_engine(floats({1, 2}))}), Unsupported, "'y'", "run_data");
  const auto items = std::get<std::vector<Tensor>>(network.run_data({on_engine(floats({1, 2}))}).at(0));
  REQUIRE(items.size() == 2);
  CHECK(items[1].read<float>() == Floats{2});
}

}  // namespace
}  // namespace tessera::testing
