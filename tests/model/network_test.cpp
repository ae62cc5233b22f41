// Applying and running models: shapes, plans, folding and names.

#include <algorithm>

#include <tessera/ops/draw.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/image.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

Tensor tensor(const Array& values) { return shared_engine().tensor(values); }

/// Rows of any number, each flattened by shape arithmetic and negated.
const char* const flatten_graph =
    R"((float[N, 2, 2] x) => (float[N, 4] y) <int64[1] first = {0}, int64[1] rest = {-1}> {
  s = Shape(x) n = Gather(s, first) to = Concat<axis = 0>(n, rest) flat = Reshape(x, to) y = Neg(flat) })";

std::vector<unstable::PassInfo> passes_of(const onnx::Network& network, const Shape& shape) {
  const Tensor x = shared_engine().input(shape);
  return unstable::passes(shared_engine().compile({x}, {network.apply({x}).at(0)}));
}

TEST_CASE("one model takes batch 1, then 5, then 1") {
  const onnx::Network network = text_network(flatten_graph);
  for (const std::int64_t batch : {1, 5, 1}) {
    std::vector<float> want = counting({batch, 4}).values<float>();
    for (float& value : want) value = -value;
    check_same(network.run({tensor(counting({batch, 2, 2}))}).at(0).read_array(), floats({batch, 4}, want));
  }
}

TEST_CASE("a model that was exported for batch 1 takes a batch") {
  const onnx::Network network = text_network(
      R"((float[1, 2, 2] x, float[1] gain) => (float[1, 4] y, float[2] tops) <int64[2] to = {1, 4}, int64[2] axes = {0, 2}> {
    flat = Reshape(x, to) y = Mul(flat, gain) tops = ReduceMax<keepdims = 0>(x, axes) })");
  const Tensor gain = tensor(floats({2}));
  const std::vector<Tensor> outputs = network.apply_batch({tensor(counting({2, 2, 2})), gain});
  check_same(outputs[0].read_array(), floats({2, 4}, {2, 4, 6, 8, 10, 12, 14, 16}));
  check_same(outputs[1].read_array(), floats({2, 2}, {2, 4, 6, 8}));
  CHECK(network.apply_batch({tensor(counting({1, 2, 2})), gain})[1].shape() == Shape{1, 2});
  CHECK(network.apply_batch({tensor(counting({0, 2, 2})), gain})[0].shape() == Shape{0, 4});
  CHECK_ERROR(network.apply({tensor(counting({2, 2, 2})), gain}), InvalidArgument, "apply_batch");
  CHECK_ERROR(network.apply_batch({tensor(counting({2, 2, 2})), tensor(counting({3}))}), InvalidArgument,
              "'gain'", "3");
  CHECK(text_network(flatten_graph).apply_batch({tensor(counting({5, 2, 2}))})[0].shape() == Shape{5, 4});
}

TEST_CASE("a network leaves the names of a plan's inputs alone") {
  const onnx::Network network =
      text_network("(float[2] x) => (float[2] y) { same = Identity(x) y = Neg(same) }");
  const Tensor a = shared_engine().input({2});
  const Tensor b = shared_engine().input({2});
  const Plan plan = shared_engine().compile({a, b}, {network(a) - network(b)});
  CHECK(a.name().empty());
  CHECK(plan.run({tensor(floats({1, 2})), tensor(floats({4, 8}))})[0].read<float>() ==
        std::vector<float>{3, 6});
}

TEST_CASE("a large weight still decides shapes after it was uploaded") {
  std::string table = "2";
  for (int i = 1; i < 5000; ++i) table += "," + std::to_string(i % 3 + 1);
  const onnx::Network network =
      text_network("(int64[N] at) => (int64[M] y) <int64[5000] table = {" + table + R"(}> {
    n = Shape(at) times = Gather(table, n) picked = Gather(table, at) y = Tile(picked, times) })");
  check_same(network.run({tensor(longs({2}))}).at(0).read_array(), longs({3, 3}));
  check_same(network.run({tensor(longs({0, 3}))}).at(0).read_array(), longs({2, 1, 2, 1, 2, 1}));
}

TEST_CASE("an input that decides shapes is part of the plan's key") {
  const onnx::Network network =
      text_network("(float[N] x, int64[1] half) => (float[M] y) { n = Add(half, half) y = Tile(x, n) }");
  CHECK_FALSE(network.model().inputs().at(0).decides_shapes);
  CHECK(network.model().inputs().at(1).decides_shapes);
  const Tensor x = tensor(floats({7}));
  CHECK(network.run({x, tensor(longs({1}))}).at(0).read<float>() == std::vector<float>(2, 7));
  CHECK(network.run({x, tensor(longs({2})).eval()}).at(0).read<float>() == std::vector<float>(4, 7));
}

TEST_CASE("run keeps a bounded number of plans, and results outlive them") {
  const Engine engine = make_engine();
  const onnx::Network network(engine, parse_model(model_file(flatten_graph)), {.max_plans = 2});
  const auto run = [&](std::int64_t batch) {
    return network.run({engine.tensor(counting({batch, 2, 2}))}).at(0);
  };
  const Tensor first = run(1);
  run(64);
  run(63);
  engine.trim();
  const std::size_t with_two_plans = engine.statistics().used_texture_bytes;
  for (std::int64_t batch = 62; batch > 50; --batch) run(batch);
  engine.trim();
  CHECK(engine.statistics().used_texture_bytes <= with_two_plans);
  CHECK(first.read<float>() == std::vector<float>{-1, -2, -3, -4});
  CHECK_ERROR(onnx::Network(engine, network.model(), {.max_plans = 0}), InvalidArgument, "max_plans");
}

TEST_CASE("a shape that only the GPU could compute is waited for by run, and an error in a plan") {
  const onnx::Network network =
      text_network("(float[N] x) => (float[] y) { top = ArgMax(x) y = Tile(x, top) }");
  const Engine engine = shared_engine();
  CHECK_ERROR(network(engine.input({4})), Unsupported, "Tile 'y'", "'top'", "only the GPU");
  CHECK(network.run({tensor(counting({3}))}).at(0).read<float>() == std::vector<float>{1, 2, 3, 1, 2, 3});
}

TEST_CASE("a shape is not worked out from a huge constant on the host") {
  const onnx::Network network = text_network(R"((float[1] x) => (float[] y)
    <int64[1] size = {2000000000}, int64[1] first = {0}, int64[1] one = {1}> {
    all = ConstantOfShape(size) part = Slice(all, first, one) to = Cast<to = 7>(part) y = Tile(x, to) })");
  CHECK_ERROR(network(shared_engine().input({1})), Unsupported, "Tile 'y'", "'to'", "small results");
}

TEST_CASE("constants are folded on the host only where that is quick") {
  const onnx::Network network = text_network(R"(() => (float[] padded, float[] pooled)
    <float[1, 1, 1] w = {1.0}, int64[6] pads = {0, 0, 0, 0, 0, 16000}> {
    padded = Pad(w, pads) pooled = MaxPool<kernel_shape = [16000], pads = [15999, 15999]>(w) })");
  const std::vector<Tensor> results = network.apply({});
  CHECK(results.at(0).residence() == Residence::Host);
  CHECK(results.at(1).residence() == Residence::Pending);
}

TEST_CASE("a wrong input is named for what it is") {
  const onnx::Network network = text_network(flatten_graph);
  CHECK_ERROR(network(tensor(counting({1, 2, 3}))), InvalidArgument, "wrong shape", "x: float32 [N, 2, 2]",
              "[1, 2, 3]");
  CHECK_ERROR(network.run({tensor(counting({2, 2}))}), InvalidArgument, "wrong shape", "[2, 2]");
  CHECK_ERROR(network(tensor(Array::zeros({1, 2, 2}, DType::UInt8))), InvalidArgument, "wrong dtype",
              "uint8");
  CHECK_ERROR(network.apply({}), InvalidArgument, "1 input (x)", "got 0");
  CHECK_ERROR(network(make_engine().input({1, 2, 2})), InvalidArgument, "'x'", "engine");
  CHECK(text_network(flatten_graph, 18, {.any_size = true})(tensor(counting({1, 2, 3}))).shape() ==
        Shape{1, 6});
}

TEST_CASE("an op's error names the node") {
  const onnx::Network network = text_network(
      "(float[N] x) => (float[N] y) <float[2] w = {1.0, 2.0}> { sum = Add(x, w) y = Relu(sum) }");
  CHECK_ERROR(network(tensor(counting({3}))), InvalidArgument, "Add 'sum'", "[3]");
}

TEST_CASE("a model composes with other ops into one pass, and applying it calls no GL") {
  const Engine engine = shared_engine();
  const onnx::Network network =
      text_network("(float[N] x) => (float[N] y) { hidden = Neg(x) y = Relu(hidden) }");
  const Tensor x = engine.input({3});
  const Statistics before = engine.statistics();
  const Tensor y = network(x - 2) * 10;
  CHECK(engine.statistics().passes == before.passes);
  CHECK(engine.statistics().uploads == before.uploads);

  const Plan plan = engine.compile({x}, {y});
  CHECK(plan.run({tensor(counting({3}))}).at(0).read<float>() == std::vector<float>{10, 0, 0});
  const std::vector<unstable::PassInfo> passes = unstable::passes(plan);
  REQUIRE(passes.size() == 1);
  CHECK(std::ranges::count(passes[0].names, "hidden") == 1);
}

TEST_CASE("weights, and what follows from them, are uploaded once for all shapes") {
  const Engine engine = shared_engine();
  const onnx::Network network = text_network(R"((float[N, 2] x) => (float[N, 3] y)
    <float[3, 2] w = {1.0, 2.0, 3.0, 4.0, 5.0, 6.0}> { turned = Transpose(w) y = MatMul(x, turned) })");
  const Tensor one = tensor(floats({1, 2}, {1, 10})).eval();
  const Tensor two = tensor(floats({2, 2}, {1, 0, 0, 1})).eval();
  const std::int64_t before = engine.statistics().uploads;
  CHECK(network.run({one}).at(0).read<float>() == std::vector<float>{21, 43, 65});
  CHECK(network.run({two}).at(0).read<float>() == std::vector<float>{1, 3, 5, 2, 4, 6});
  CHECK(engine.statistics().uploads == before + 1);
}

TEST_CASE("a large weight that is transformed is transformed once, and only the result is kept") {
  constexpr std::size_t side = 300;
  std::string elements = "1.0";
  for (std::size_t i = 1; i < side * side; ++i) elements += ",1.0";
  const Engine engine = make_engine();
  const onnx::Network network(
      engine, parse_model(model_file("(float[N, 300] x) => (float[N, 300] y) <float[300, 300] w = {" +
                                     elements + "}> { minus = Neg(w) y = MatMul(x, minus) }")));
  for (const std::int64_t batch : {1, 2}) {
    const std::vector<float> ones(batch * side, 1);
    CHECK(network.run({engine.tensor({batch, side}, ones)}).at(0).read<float>() ==
          std::vector<float>(batch * side, -300));
  }
  CHECK(engine.statistics().uploads == 3);
  CHECK(engine.statistics().used_texture_bytes < side * side * sizeof(float) * 3 / 2);
}

TEST_CASE("a constant serves as data on the GPU, and then as a shape") {
  const onnx::Network network =
      text_network(R"((int64[N] x) => (int64[N] sum, int64[M] y) <int64[1] k = {2}> {
    sum = Add(x, k) n = Shape(x) count = Mul(n, k) y = Tile(x, count) })");
  CHECK(network.run({tensor(longs({5}))}).at(0).read<std::int64_t>() == std::vector<std::int64_t>{7});
  CHECK(network.run({tensor(longs({5, 6}))}).at(1).shape() == Shape{8});
}

TEST_CASE("BatchNormalization, Mul and Add fold into a convolution") {
  // Two groups, each from one channel to two: the convolution gives x0, 2 x0, 3 x1, 4 x1, plus 1.
  const std::string type = GENERATE("Conv", "ConvTranspose");
  const std::string weights = type == "Conv" ? "float[4, 1, 1]" : "float[2, 2, 1]";
  const auto graph = [&](const std::string& outputs) {
    return "(float[1, 2, 1] x) => (" + outputs + ") <" + weights + R"( w = {1.0, 2.0, 3.0, 4.0},
      float[4] ones = {1.0, 1.0, 1.0, 1.0}, float[4] scale = {2.0, 4.0, 6.0, 8.0}, float[4] var = {3.0, 3.0, 3.0, 3.0},
      float[4, 1] shift = {0.0, 10.0, 20.0, 30.0}, float two = {2.0}> {
      bias = Identity(ones) c = )" +
           type + R"(<group = 2>(x, w, bias)
      n = BatchNormalization<epsilon = 1.0>(c, scale, ones, ones, var) m = Mul(two, n) y = Add(m, shift) })";
  };
  const Tensor x = tensor(floats({1, 2, 1}, {1, 10}));
  const Array want = floats({1, 4, 1}, {4, 20, 202, 352});

  const onnx::Network folded = text_network(graph("float[] y"));
  check_same(folded.run({x}).at(0).read_array(), want);
  for (const unstable::PassInfo& pass : passes_of(folded, x.shape())) {
    CHECK(std::ranges::count(pass.ops, "multiply") == 0);
  }
  CHECK(passes_of(folded, x.shape()).back().name == "y");

  // A result that is needed elsewhere stays as it is.
  const std::vector<Tensor> both = text_network(graph("float[] y, float[] c")).run({x});
  check_same(both.at(0).read_array(), want);
  check_same(both.at(1).read_array(), floats({1, 4, 1}, {2, 3, 31, 41}));
}

TEST_CASE("a constant along another axis than the channels is not folded") {
  const onnx::Network network = text_network(R"((float[1, 1, 2] x) => (float[] y)
    <float[2, 1, 1] w = {1.0, 2.0}, float[2] k = {10.0, 20.0}> { c = Conv(x, w) y = Add(c, k) })");
  CHECK(network.run({tensor(counting({1, 1, 2}))}).at(0).read<float>() == std::vector<float>{11, 22, 12, 24});
}

TEST_CASE("a graph may be deep and out of order") {
  constexpr int depth = 30'000;
  std::string nodes;
  for (int i = depth; i > 0; --i)
    nodes += " v" + std::to_string(i) + " = Neg(v" + std::to_string(i - 1) + ")";
  const onnx::Network network =
      text_network("(float[2] v0) => (float[2] v" + std::to_string(depth) + ") {" + nodes + "}");
  CHECK(network(shared_engine().input({2})).shape() == Shape{2});
}

TEST_CASE("the manual's example works") {
  const TemporaryFolder folder;
  write_file(folder / "net.onnx",
             model_file("(float[N, 3, H, W] x) => (float[N, 3, H, W] y) { y = Neg(x) }"));
  const WorkingFolder inside(folder.path());
  const Engine engine = shared_engine();
  const Tensor input = tensor(counting({1, 3, 1, 1}));
#include "tests/support/manual_models.inc"
  CHECK(unstable::passes(plan).size() == 1);
  check_same(outputs.at(0).read_array(), floats({1, 3, 1, 1}, {-1, -2, -3}));
}

}  // namespace
}  // namespace tessera::testing
