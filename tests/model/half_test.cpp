// Models in float16. The expected values are those of ONNX Runtime 1.26 on a CPU.

#include <onnx/onnx_pb.h>

#include <limits>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

using Reals = std::vector<float>;

constexpr float overflowed = std::numeric_limits<float>::infinity();

Array halves(const Reals& values) {
  return cast(shared_engine().tensor(floats(values)), DType::Float16).eval_on_host().read_array();
}

Reals result_of(const std::string& nodes, const std::vector<Array>& inputs, DType dtype) {
  const Array result = run_nodes(17, nodes, inputs).at(0);
  CHECK(result.dtype == dtype);
  return result.values<float>();
}

TEST_CASE("a model can have a precision of its own inside a plan", "[float32]") {
  const std::string graph = "(float[2, 9] x) => (float[] y) { t = Transpose(x) y = MatMul(x, t) }";
  const Engine engine = shared_engine();
  const Tensor x = engine.input({2, 9});
  const Tensor plain = text_network(graph)(x);
  const Tensor in_halves = text_network(graph, 18, {.precision = Precision::Float16})(x);
  const Plan plan = engine.compile({x}, {matmul(plain, plain), matmul(in_halves, in_halves)});
  // Each of the model's results is 2049, which is no half. What follows it passes the largest half.
  Reals values(18, 16);
  values[0] = values[9] = 1;
  const std::vector<Tensor> results = plan.run({engine.tensor({2, 9}, values)});
  CHECK(results[0].read<float>() == Reals(4, 2 * 2049 * 2049));
  CHECK(results[1].read<float>() == Reals(4, 2 * 2048 * 2048));
}

TEST_CASE("float16 does not overflow between nodes", "[float32]") {
  const std::string norm =
      "m = ReduceMean(a) d = Sub(a, m) q = Mul(d, d) v = ReduceMean(q) s = Sqrt(v) y = Div(d, s)";
  CHECK(result_of(norm, {halves({400, 0, 0, 0})}, DType::Float16) ==
        halves({1.7320508F, -0.57735F, -0.57735F, -0.57735F}).values<float>());
  const Array x = halves({400, 1.001F});
  for (const char* between : {"Identity(q)", "Transpose(q)", "Cast<to = 10>(q)", "CastLike(q, a)"}) {
    CAPTURE(between);
    CHECK(result_of(std::string("q = Mul(a, a) r = ") + between + " y = Sqrt(r)", {x}, DType::Float16) ==
          x.values<float>());
  }
  CHECK(result_of("q = Mul(a, a) y = Cast<to = 1>(q)", {x}, DType::Float32).at(0) == 160000);
  CHECK(result_of("p = MatMul(a, a) y = Sqrt(p)", {halves({300, 400})}, DType::Float16) == Reals{500});
}

TEST_CASE("nor in what follows from weights alone", "[float32]") {
  // The text syntax has no float16 numbers.
  ::onnx::ModelProto model;
  model.ParseFromString(model_file(
      "(float16[1] x) => (float16[1] y) <int32[1] w = {0}> { s = Add(w, w) q = Mul(s, s) y = Div(q, x) }"));
  ::onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
  weight.set_data_type(::onnx::TensorProto::FLOAT16);
  weight.set_int32_data(0, 0x5A40);  // 200.
  const onnx::Network network(shared_engine(), parse_model(model.SerializeAsString()));
  check_same(network.run({shared_engine().tensor(halves({100}))}).at(0).read_array(), halves({1600}));
}

TEST_CASE("a float16 output is rounded, but not for the nodes that read it", "[float32]") {
  const onnx::Network network = text_network(
      "(float16[1] x) => (float16[1] square, float16[1] root) { square = Mul(x, x) root = Sqrt(square) }");
  const Tensor x = shared_engine().tensor(halves({400}));
  for (const std::vector<Tensor>& outputs : {network.run({x}), network.apply({x})}) {
    CHECK(outputs.at(0).dtype() == DType::Float16);
    CHECK(outputs.at(0).read<float>() == Reals{overflowed});
    CHECK(outputs.at(1).read<float>() == Reals{400});
  }
}

TEST_CASE("a cast to float16 rounds unless it only feeds arithmetic", "[float32]") {
  const std::vector inputs{floats({70000, 1.0004F}), halves({0})};
  for (const char* nodes :
       {"h = Cast<to = 10>(a) y = Cast<to = 1>(h)", "h = CastLike(a, b) y = CastLike(h, a)",
        "h = Cast<to = 10>(a) t = Transpose(h) y = Cast<to = 1>(t)"}) {
    CAPTURE(nodes);
    CHECK(result_of(nodes, inputs, DType::Float32) == Reals{overflowed, 1});
  }
  CHECK(result_of("y = Cast<to = 10>(a)", inputs, DType::Float16) == Reals{overflowed, 1});
  CHECK(result_of("h = Cast<to = 10>(a) s = Add(h, h) y = Cast<to = 1>(s)", inputs, DType::Float32) ==
        Reals{140000, 2.0008F});
}

TEST_CASE("each output of a float16 node has the type that ONNX gives it") {
  const std::vector<Array> results =
      run_nodes(17, "y, mean, scale = LayerNormalization(a, b)", {halves({1, 3}), halves({1, 1})});
  CHECK(results.at(0).dtype == DType::Float16);
  check_same(results.at(1), floats({2}));
  check_same(run_nodes(17, "y = ArgMax(a)", {halves({1, 3})}).at(0), longs({1}));
  check_same(run_nodes(17, "c = Less(a, b) y = Where(c, a, b)", {halves({1, 3}), halves({2, 2})}).at(0),
             halves({1, 2}));
}

}  // namespace
}  // namespace tessera::testing
