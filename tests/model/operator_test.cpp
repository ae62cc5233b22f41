// The forms of operators that ONNX 1.12's backend tests lack: those of later opsets, and of early ones.

#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <tuple>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

constexpr std::int64_t int64_max = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t int64_min = std::numeric_limits<std::int64_t>::min();

void check_node(int opset, const std::string& nodes, const std::vector<Array>& inputs, const Array& want) {
  CAPTURE(opset, nodes);
  check_same(run_nodes(opset, nodes, inputs).at(0), want);
}

void check_function(int opset, const std::string& node, const std::function<double(double)>& function) {
  const std::vector<float> inputs{-6, -1.5F, -0.25F, 0, 0.5F, 2, 9};
  std::vector<float> outputs = inputs;
  for (float& value : outputs) value = static_cast<float>(function(value));
  check_node(opset, node, {floats(inputs)}, floats(outputs));
}

TEST_CASE("activations of opsets 18 to 24 follow their formulas", "[float32]") {
  check_function(20, "y = Gelu(a)", [](double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); });
  check_function(20, R"(y = Gelu<approximate = "tanh">(a))", [](double x) {
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  });
  check_function(18, "y = Mish(a)", [](double x) { return x * std::tanh(std::log1p(std::exp(x))); });
  check_function(24, "y = Swish(a)", [](double x) { return x / (1 + std::exp(-x)); });
  check_function(24, "y = Swish<alpha = 1.5>(a)", [](double x) { return x / (1 + std::exp(-1.5 * x)); });
}

TEST_CASE("the Bitwise family works on integers") {
  const std::vector inputs{ints({12, -1, 0x40000001}), ints({10, 7, 3})};
  check_node(18, "y = BitwiseAnd(a, b)", inputs, ints({8, 7, 1}));
  check_node(18, "y = BitwiseOr(a, b)", inputs, ints({14, -1, 0x40000003}));
  check_node(18, "y = BitwiseXor(a, b)", inputs, ints({6, -8, 0x40000002}));
  check_node(18, "y = BitwiseNot(b)", inputs, ints({-11, -8, -4}));
  const auto bytes = [](const std::vector<std::uint8_t>& values) {
    return Array::of<std::uint8_t>({2}, values);
  };
  check_node(11, R"(y = BitShift<direction = "LEFT">(a, b))", {bytes({3, 129}), bytes({2, 1})},
             bytes({12, 2}));
  check_node(11, R"(y = BitShift<direction = "RIGHT">(a, b))", {bytes({3, 129}), bytes({2, 1})},
             bytes({0, 64}));
}

TEST_CASE("narrow integers wrap although int32 holds them") {
  check_node(18, "n = Cast<to = 3>(a) y = Add(n, n)", {ints({100, 130, -3})}, ints({-56, 4, -6}));
  check_node(18, "n = Cast<to = 4>(a) y = BitwiseNot(n)", {ints({0, 65535, -2})}, ints({65535, 0, 1}));
  check_node(18, "n = Cast<to = 5>(a) w = Cast<to = 6>(n) y = Add(w, w)", {ints({30000, 40000})},
             ints({60000, -51072}));
}

TEST_CASE("integer arithmetic is exact and truncates") {
  check_node(14, "y = Div(a, b)", {ints({-7, 7, 16777217}), ints({2, -2, 1})}, ints({-3, -3, 16777217}));
  check_node(18, "y = ReduceMean(a)", {ints({16777217, 16777219, 16777222})}, ints({16777219}));
  check_node(15, "y = Pow(a, b)", {ints({7, 3, 10}), floats({9, 4, 0.5F})}, ints({40353607, 81, 3}));
}

TEST_CASE("operands line up by axis before opset 7") {
  check_node(6, "y = Add<broadcast = 1, axis = 0>(a, b)", {counting({2, 2}), floats({10, 20})},
             floats({2, 2}, {11, 12, 23, 24}));
}

TEST_CASE("a known exponent of 2 squares, and still broadcasts") {
  check_node(18, "k = Constant<value_float = 2.0>() y = Pow(a, k)", {floats({-3, 2})}, floats({9, 4}));
  check_node(18, "k = Constant<value = float[1, 1] {2.0}>() y = Pow(a, k)", {floats({-3, 2})},
             floats({1, 2}, {9, 4}));
}

TEST_CASE("Softmax takes one axis from opset 13, and all that follow it before") {
  const Array zeros = Array::zeros({1, 2, 4}, DType::Float32);
  check_node(11, "y = Softmax(a)", {zeros}, floats({1, 2, 4}, std::vector(8, 0.125F)));
  check_node(13, "y = Softmax(a)", {zeros}, floats({1, 2, 4}, std::vector(8, 0.25F)));
  check_node(13, "y = Softmax<axis = 1>(a)", {zeros}, floats({1, 2, 4}, std::vector(8, 0.5F)));
  check_node(11, "y = Hardmax(a)", {counting({1, 2, 2})}, floats({1, 2, 2}, {0, 0, 0, 1}));
}

TEST_CASE("reductions take their axes as an input from opset 18") {
  const Array x = floats({2, 2}, {1, -2, 3, -4});
  check_node(18, "y = ReduceMax<keepdims = 0>(a, b)", {x, longs({-1})}, floats({1, 3}));
  check_node(18, "y = ReduceMean(a, b)", {x, longs({})}, floats({1, 1}, {-0.5F}));
  check_node(18, "y = ReduceMin<noop_with_empty_axes = 1>(a, b)", {x, longs({})}, x);
  check_node(18, "y = ReduceSumSquare<noop_with_empty_axes = 1>(a)", {x}, floats({2, 2}, {1, 4, 9, 16}));
  check_node(20, "t = Greater(a, b) m = ReduceMax<keepdims = 0>(t, c) y = Cast<to = 6>(m)",
             {x, floats({2}), longs({1})}, ints({0, 1}));
}

TEST_CASE("Squeeze without axes drops every axis of size 1") {
  check_node(18, "y = Squeeze(a)", {counting({1, 2, 1})}, floats({1, 2}));
}

TEST_CASE("Pad takes axes and wraps") {
  check_node(19, R"(y = Pad<mode = "wrap">(a, b, , c))", {counting({1, 3}), longs({2, 1}), longs({-1})},
             floats({1, 6}, {2, 3, 1, 2, 3, 1}));
  check_node(18, "y = Pad(a, b, c, d)", {counting({2, 2}), longs({-1, 1}), floats({}, {9}), longs({0})},
             floats({2, 2}, {3, 4, 9, 9}));
}

TEST_CASE("Split's last piece is smaller when num_outputs does not divide the axis") {
  const std::vector<Array> pieces = run_nodes(18, "x, y, z = Split<num_outputs = 3>(a)", {counting({7})});
  check_same(pieces.at(0), floats({1, 2, 3}));
  check_same(pieces.at(1), floats({4, 5, 6}));
  check_same(pieces.at(2), floats({7}));
}

TEST_CASE("Slice takes the extremes of int64 as its ends") {
  check_node(13, "y = Slice(a, b, c)", {counting({4}), longs({1}), longs({int64_max})}, floats({2, 3, 4}));
  check_node(13, "y = Slice(a, b, c, , d)",
             {counting({4}), longs({int64_max}), longs({int64_min}), longs({-2})}, floats({4, 2}));
  check_node(9, "y = Slice<starts = [-3], ends = [-1]>(a)", {counting({4})}, floats({2, 3}));
}

TEST_CASE("Gather takes one known index") {
  check_node(13, "i = Constant<value_int = -1>() y = Gather<axis = 1>(a, i)", {counting({2, 3})},
             floats({3, 6}));
}

TEST_CASE("an index that the host knows is an error when out of range") {
  const Array x = counting({2, 3});
  const auto with = [&](const std::string& indices, const std::string& node) {
    return run_nodes(18, "i = Constant<value = " + indices + ">() " + node,
                     {x, floats({1, 2}, {8, 9}), floats({7})});
  };
  CHECK_ERROR(with("int64 {3}", "y = Gather<axis = 1>(a, i)"), InvalidArgument, "Gather 'y'", "index 3");
  CHECK_ERROR(with("int32[2] {0, -3}", "y = Gather(a, i)"), InvalidArgument, "Gather 'y'", "index -3",
              "[2, 3]");
  CHECK_ERROR(with("int64[1] {4294967296}", "y = Gather(a, i)"), InvalidArgument, "index 4294967296");
  CHECK_ERROR(with("int64[1] {1}", "j = Add(i, i) y = Gather(a, j)"), InvalidArgument, "index 2");
  CHECK_ERROR(with("int64[1, 2] {0, 3}", "y = GatherElements<axis = -1>(a, i)"), InvalidArgument,
              "GatherElements 'y'", "index 3");
  CHECK_ERROR(with("int64[2, 2] {0, 2, 2, 0}", "y = GatherND(a, i)"), InvalidArgument, "GatherND 'y'",
              "index 2", "axis 0");
  CHECK_ERROR(with("int64[2, 1] {2, 3}", "y = GatherND<batch_dims = 1>(a, i)"), InvalidArgument, "index 3");
  CHECK_ERROR(with("int64[1, 2] {1, 2}", "y = ScatterElements(a, i, b)"), InvalidArgument,
              "ScatterElements 'y'", "index 2");
  CHECK_ERROR(with("int64[1, 2] {1, -4}", "y = ScatterND(a, i, c)"), InvalidArgument, "ScatterND 'y'",
              "index -4");
  check_same(with("int64[2, 2] {-2, 2, 1, -3}", "y = GatherND(a, i)").at(0), floats({3, 4}));
}

TEST_CASE("so is one in an input that is on the host, in each run") {
  const onnx::Network network =
      text_network(R"((int32[N] ids) => (float[] y) <float[3] table = {5.0, 6.0, 7.0}> {
    wide = Cast<to = 7>(ids) column = Flatten(wide) y = Gather(table, column) })");
  const auto ids = [](const std::vector<std::int32_t>& values) {
    return shared_engine().tensor(ints(values));
  };
  CHECK(network.run({ids({2, -3})}).at(0).read<float>() == std::vector<float>{7, 5});
  CHECK_ERROR(network.run({ids({0, 3})}), InvalidArgument, "Gather 'y'", "index 3");
  CHECK_ERROR(network(ids({-4})), InvalidArgument, "Gather 'y'", "index -4");
}

TEST_CASE("Concat passes over empty inputs") {
  const auto empty = [](const Shape& shape) { return Array::zeros(shape, DType::Float32); };
  check_node(13, "y = Concat<axis = 1>(a, b)", {empty({0, 0}), counting({2, 4})}, counting({2, 4}));
  check_node(13, "y = Concat<axis = -2>(a, b, a, b)", {empty({0}), counting({1, 2})},
             floats({2, 2}, {1, 2, 1, 2}));
  const onnx::Network network =
      text_network("(float[A, B] a, float[C, D] b) => (float[] y) { y = Concat<axis = 1>(a, b) }");
  const Engine engine = shared_engine();
  CHECK(network.apply({engine.input({0, 3}), engine.input({0, 2})}).at(0).shape() == Shape{0, 5});
  CHECK_ERROR(network.apply({engine.input({1, 3}), engine.input({2, 2})}), InvalidArgument, "Concat 'y'");
}

TEST_CASE("scatters reduce by min and max") {
  const std::vector inputs{floats({5, 5, 5}), longs({0, 0, -1}), floats({7, 3, 6})};
  check_node(18, R"(y = ScatterElements<reduction = "max">(a, b, c))", inputs, floats({7, 5, 6}));
  check_node(
      18, R"(k = Constant<value_ints = [1]>() i = Unsqueeze(b, k) y = ScatterND<reduction = "min">(a, i, c))",
      inputs, floats({3, 5, 5}));
}

TEST_CASE("AveragePool dilates, and drops a window that would start in the padding") {
  check_node(19, "y = AveragePool<kernel_shape = [2], dilations = [3]>(a)",
             {floats({1, 1, 5}, {1, 2, 4, 8, 16})}, floats({1, 1, 2}, {4.5F, 9}));
  check_node(22,
             "y = AveragePool<kernel_shape = [3], strides = [3], pads = [1, 1], ceil_mode = 1, "
             "count_include_pad = 1>(a)",
             {counting({1, 1, 2})}, floats({1, 1, 1}, {1}));
}

TEST_CASE("ConvTranspose takes its odd padding from the side that auto_pad names") {
  // In full, the result is 1 2 13 20 30.
  const std::vector inputs{floats({1, 1, 2}, {1, 10}), counting({1, 1, 3})};
  check_node(11, R"(y = ConvTranspose<strides = [2], auto_pad = "SAME_UPPER">(a, b))", inputs,
             floats({1, 1, 4}, {1, 2, 13, 20}));
  check_node(11, R"(y = ConvTranspose<strides = [2], auto_pad = "SAME_LOWER">(a, b))", inputs,
             floats({1, 1, 4}, {2, 13, 20, 30}));
  check_node(11, "y = ConvTranspose<strides = [2], output_shape = [1, 1, 4]>(a, b)", inputs,
             floats({1, 1, 4}, {2, 13, 20, 30}));
}

TEST_CASE("GroupNormalization scales groups in opset 18 and channels in opset 21") {
  // Each group of two normalises to -1 and 1.
  const Array x = floats({1, 4, 1}, {0, 2, 10, 20});
  const std::string node = "y = GroupNormalization<num_groups = 2, epsilon = 0.0>(a, b, c)";
  check_node(18, node, {x, floats({2, 3}), floats({0, 10})}, floats({1, 4, 1}, {-2, 2, 7, 13}));
  check_node(21, node, {x, floats({1, 2, 3, 4}), floats({0, 0, 0, 10})}, floats({1, 4, 1}, {-1, 2, -3, 14}));
}

TEST_CASE("RMSNormalization covers the axes from its own on") {
  const std::vector inputs{floats({2, 2}, {1, 7, -5, 5}), floats({5, 10})};
  check_node(23, "y = RMSNormalization<epsilon = 0.0>(a, b)", inputs, floats({2, 2}, {1, 14, -5, 10}));
  check_node(23, "y = RMSNormalization<axis = 0, epsilon = 75.0>(a, b)", inputs,
             floats({2, 2}, {0.5F, 7, -2.5F, 5}));
}

TEST_CASE("Resize takes axes, an aspect policy and antialiasing") {
  check_node(18, "y = Resize<axes = [-1]>(a, , b)", {counting({1, 2}), floats({2})},
             floats({1, 4}, {1, 1, 2, 2}));
  check_node(18, R"(y = Resize<keep_aspect_ratio_policy = "not_larger">(a, , , b))",
             {counting({1, 2}), longs({2, 100})}, floats({2, 4}, {1, 1, 2, 2, 1, 1, 2, 2}));
  // Halving weighs four neighbours by 1, 3, 3 and 1 eighths.
  check_node(18, R"(y = Resize<mode = "linear", antialias = 1>(a, , b))",
             {floats({0, 0, 8, 0, 0, 0}), floats({0.5F})}, floats({1, 3, 0}));
}

TEST_CASE("Resize and Upsample multiply sizes in float32", "[float32]") {
  // The sizes are those of ONNX Runtime 1.26.
  for (const auto& [size, scale, result] : {std::tuple<std::int64_t, float, std::int64_t>{100, 1.05F, 104},
                                            {100, 2.1F, 209},
                                            {100, 0.53F, 52},
                                            {90, 0.7F, 63},
                                            {4097, 1.9997559F, 8193}}) {
    CAPTURE(size, scale);
    const std::vector inputs{counting({size}), floats({scale})};
    CHECK(run_nodes(18, "y = Resize(a, , b)", inputs).at(0).shape == Shape{result});
    CHECK(run_nodes(10, "y = Resize(a, b)", inputs).at(0).shape == Shape{result});
    if (scale > 1) CHECK(run_nodes(9, "y = Upsample(a, b)", inputs).at(0).shape == Shape{result});
  }
  CHECK(run_nodes(18, R"(y = Resize<keep_aspect_ratio_policy = "not_larger">(a, , , b))",
                  {counting({14, 21}), longs({19, 1000})})
            .at(0)
            .shape == Shape{19, 28});

  // Samples lie by the scale, unless the corners have to meet.
  const auto last_of = [](const std::string& mode) {
    const std::string node =
        R"(y = Resize<mode = "linear", coordinate_transformation_mode = ")" + mode + "\">(a, , b)";
    return run_nodes(18, node, {counting({100}), floats({1.05F})}).at(0).values<float>().back();
  };
  CHECK(last_of("asymmetric") == Approx(1 + 103 / 1.05));
  CHECK(last_of("align_corners") == Approx(100));
}

TEST_CASE("Upsample and the first Resize place samples asymmetrically") {
  check_node(6, "y = Upsample<height_scale = 1.0, width_scale = 2.0>(a)", {counting({1, 1, 1, 2})},
             floats({1, 1, 1, 4}, {1, 1, 2, 2}));
  check_node(7, R"(y = Upsample<mode = "linear", scales = [2.0]>(a))", {counting({2})},
             floats({1, 1.5F, 2, 2}));
  check_node(10, "y = Resize(a, b)", {counting({1, 4}), floats({2, 0.6F})}, floats({2, 2}, {1, 3, 1, 3}));
}

TEST_CASE("GridSample has new names for its modes in opset 20") {
  check_node(20, R"(y = GridSample<mode = "linear", align_corners = 1>(a, b))",
             {counting({1, 1, 2, 2}), floats({1, 1, 1, 2}, {0, 1})}, floats({1, 1, 1, 1}, {3.5F}));
  CHECK_ERROR(run_nodes(20, R"(y = GridSample<mode = "lanczos">(a, b))",
                        {counting({1, 1, 2, 2}), counting({1, 1, 1, 2})}),
              Unsupported, "GridSample 'y'", "lanczos");
}

TEST_CASE("TopK takes k as an attribute before opset 10") {
  const std::vector<Array> best = run_nodes(9, "y, i = TopK<k = 2>(a)", {floats({3, 9, 1, 5})});
  check_same(best.at(0), floats({9, 5}));
  check_same(best.at(1), longs({1, 3}));
}

}  // namespace
}  // namespace tessera::testing
