// The forms of operators that ONNX 1.12's backend tests lack: those of later opsets, and of early ones.

#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "tests/onnx/text_models.hpp"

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
