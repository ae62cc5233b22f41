// Quantised weights and operators, and unsigned integers. quantize_and_check.py holds whole models to ONNX
// Runtime.

#include <onnx/onnx_pb.h>

#include <tessera/unstable/inspect.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

constexpr int int4_type = 22;

Array bytes(const Shape& shape, const std::vector<std::uint8_t>& values) {
  return Array::of<std::uint8_t>(shape, values);
}
Array one(float value) { return floats({}, {value}); }

/// x times a weight w of this type and data, which `nodes` turn into the floats f.
models::Model product_model(const std::string& nodes, int type, const Shape& shape, const std::string& data) {
  ::onnx::ModelProto model;
  model.ParseFromString(
      model_file("(float[] x) => (float[] y) <float half = {0.5}> {" + nodes + " y = MatMul(x, f) }", 21));
  ::onnx::TensorProto& weight = *model.mutable_graph()->add_initializer();
  weight.set_name("w");
  weight.set_data_type(type);
  for (const std::int64_t size : shape) weight.add_dims(size);
  weight.set_raw_data(data);
  return parse_model(model.SerializeAsString());
}

TEST_CASE("narrow weights stay that small on the GPU") {
  // Each weight stands for -1.
  const auto [type, bits, element] =
      GENERATE(table<int, int, std::string>({{::onnx::TensorProto::INT8, 8, "\xFE"},
                                             {int4_type, 4, "\xEE"},
                                             {::onnx::TensorProto::FLOAT16, 16, {"\0\xBC", 2}}}));
  const std::int64_t columns = GENERATE(64, 63);
  CAPTURE(type, columns);
  std::string data;
  while (std::ssize(data) * 8 < 128 * columns * bits) data += element;
  const Engine engine = make_engine();
  const models::Network network(
      engine, product_model(bits == 16 ? "f = Cast<to = 1>(w)" : "f = DequantizeLinear(w, half)", type,
                            {128, columns}, data));
  const Tensor x = engine.input({1, 128});
  const Plan plan = engine.compile({x}, {network(x)});
  CHECK(plan.run({engine.tensor(floats({1, 128}, std::vector<float>(128, 1)))})[0].read<float>() ==
        std::vector<float>(columns, -128));
  CHECK(std::cmp_equal(unstable::memory(plan).constant_bytes, 128 * 64 * bits / 8));
}

TEST_CASE("rows of 4 bits may start in the middle of a byte") {
  std::string data;
  std::vector<float> want;
  for (int i = 0; i < 130; i += 2) data += static_cast<char>(i % 7 + (i + 1) % 7 * 16);
  for (int i = 65; i < 130; ++i) want.push_back(static_cast<float>(i % 7) / 2);
  const models::Network network(shared_engine(),
                                product_model("f = DequantizeLinear(w, half)", int4_type, {2, 65}, data));
  CHECK(network(shared_engine().tensor(floats({0, 1}))).read<float>() == want);
}

TEST_CASE("ONNX Runtime's quantised operators round once") {
  const Array q = bytes({1, 1, 2}, {10, 30});
  const Array ten = bytes({}, {10});
  // With a scale of 0.5 and a zero point of 10, q stands for 0 and 10.
  const auto result = [&](const std::string& node) {
    return run_nodes(18, "y = com.microsoft." + node, {q, one(0.5F), ten, one(4)}).at(0);
  };
  check_same(result("QLinearAdd(a, b, c, a, b, c, d, c)"), bytes({1, 1, 2}, {10, 15}));
  check_same(result("QLinearMul(a, b, c, a, b, c, d, c)"), bytes({1, 1, 2}, {10, 35}));
  check_same(result("QLinearConcat<axis = 1>(d, c, a, b, c, a, d, c)"), bytes({1, 2, 2}, {10, 12, 10, 30}));
  check_same(result("QLinearGlobalAveragePool(a, b, c, b, c)"), bytes({1, 1, 1}, {20}));
  check_same(result("QLinearSigmoid(a, b, c, b, c)"), bytes({1, 1, 2}, {11, 12}));
}

TEST_CASE("a rounding to the same steps as before is dropped, and one to other steps is not") {
  const auto [second, roundings, want] = GENERATE(table<std::string, int, std::vector<float>>(
      {{"half", 1, {0.5F, 2, 1.5F, 122.5F}}, {"two", 2, {0, 2, 2, 122}}}));
  const models::Network network = text_network(
      "(float[2, 2] x) => (float[] y) <float half = {0.5}, float two = {2}, uint8 zero = {10}> {"
      "q = QuantizeLinear(x, half, zero) d = DequantizeLinear(q, half, zero) t = Transpose(d) "
      "r = QuantizeLinear(t, " +
      second + ", zero) y = DequantizeLinear(r, " + second + ", zero) }");
  const Engine engine = shared_engine();
  const Tensor x = engine.input({2, 2});
  const Plan plan = engine.compile({x}, {network(x)});
  CHECK(std::ranges::count(unstable::passes(plan).at(0).ops, "quantize") == roundings);
  CHECK(plan.run({engine.tensor(floats({2, 2}, {0.6F, 1.4F, 2.1F, 500}))})[0].read<float>() == want);
}

TEST_CASE("a product with weights in blocks of 4 bits") {
  // One column of 32, in two blocks whose weights are 9 - 8 and 6 - 8.
  std::vector<std::uint8_t> packed(16, 0x99);
  std::fill(packed.begin() + 8, packed.end(), 0x66);
  std::vector<Array> inputs{floats({1, 32}, std::vector<float>(32, 1)), bytes({1, 2, 8}, packed),
                            floats({3, 0.5F})};
  const std::string node = "y = com.microsoft.MatMulNBits<K = 32, N = 1, bits = 4, block_size = 16>(a, b, c";
  check_same(run_nodes(18, node + ")", inputs).at(0), floats({1, 1}, {48 - 16}));
  inputs.push_back(bytes({1}, {0x27}));
  check_same(run_nodes(18, node + ", d)", inputs).at(0), floats({1, 1}, {96 + 32}));
}

TEST_CASE("an integer convolution is exact beyond the bits of a float", "[float32]") {
  const Array x = bytes({1, 999, 1, 1}, std::vector<std::uint8_t>(999, 255));
  CHECK(run_nodes(18, "y = ConvInteger(a, a)", {x}).at(0).values<int>() == std::vector{999 * 255 * 255});
}

TEST_CASE("the top bit of an unsigned integer is no sign") {
  const auto result = [](const std::string& nodes) {
    return run_nodes(18, "u = Cast<to = 13>(a) v = Cast<to = 13>(b) " + nodes,
                     {longs({-2, 9, -1}), longs({3, -2, 1})})
        .at(0);
  };
  check_same(result("y = Max(u, v)"), longs({-2, -2, -1}));
  check_same(result("y = Div(u, v)"), longs({0x5555555555555554, 0, -1}));
  check_same(result("y = Mod(u, v)"), longs({2, 9, 0}));
  check_same(result(R"(y = BitShift<direction = "RIGHT">(u, v))"), longs({0x1FFFFFFFFFFFFFFF, 0, INT64_MAX}));
  check_same(result("p = Cast<to = 12>(a) y = Add(p, p)"), longs({0xFFFFFFFC, 18, 0xFFFFFFFE}));
}

}  // namespace
}  // namespace tessera::testing
