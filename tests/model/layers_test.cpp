// The layers that ONNX 1.12's backend tests lack, and the operators of ONNX Runtime's optimiser.

#include <cmath>
#include <limits>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

void check_results(int opset, const std::string& nodes, const std::vector<Array>& inputs,
                   const std::vector<Array>& want) {
  CAPTURE(opset, nodes);
  const std::vector<Array> got = run_nodes(opset, nodes, inputs);
  REQUIRE(got.size() == want.size());
  for (std::size_t i = 0; i < got.size(); ++i) check_same(got[i], want[i]);
}

/// Against standard operators, which the backend tests check.
void check_fused(const std::string& node, const std::string& definition, const std::vector<Array>& inputs) {
  check_results(23, node, inputs, run_nodes(23, definition, inputs));
}

Array blank(const Shape& shape) { return Array::zeros(shape, DType::Float32); }

TEST_CASE("Attention splits heads, and appends to its past", "[layers][float32]") {
  // With equal scores, each query takes the mean of the values that it sees.
  check_results(23, "y = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(a, b, c)",
                {blank({1, 2, 4}), blank({1, 2, 2}), floats({1, 2, 2}, {1, 10, 3, 30})},
                {floats({1, 2, 4}, {1, 1, 10, 10, 2, 2, 20, 20})});
  check_results(
      23, "y, k, v = Attention<is_causal = 1>(a, b, c, d, e, f)",
      {blank({1, 1, 2, 1}), counting({1, 1, 2, 1}), floats({1, 1, 2, 1}, {4, 12}), blank({2, 3}),
       floats({1, 1, 1, 1}, {7}), floats({1, 1, 1, 1}, {2})},
      {floats({1, 1, 2, 1}, {3, 6}), floats({1, 1, 3, 1}, {7, 1, 2}), floats({1, 1, 3, 1}, {2, 4, 12})});
}

TEST_CASE("Attention hides padding, and the keys that its mask lacks", "[layers][float32]") {
  std::vector inputs{blank({2, 1, 1, 1}), blank({2, 1, 4, 1}), counting({2, 1, 4, 1}),
                     floats({std::log(2.0F), 0, 0}), longs({4, 2})};
  check_results(24, "y = Attention(a, b, c, d, , , e)", inputs,
                {floats({2, 1, 1, 1}, {7 / 4.0F, 16 / 3.0F})});
  inputs[3] = Array::of<std::uint8_t>({3}, std::vector<std::uint8_t>{0, 1, 1});
  check_results(24, "m = Cast<to = 9>(d) y = Attention(a, b, c, m, , , e)", inputs,
                {floats({2, 1, 1, 1}, {2.5F, 6})});
}

TEST_CASE("Attention gives its scores at each stage", "[layers][float32]") {
  const std::vector inputs{floats({1, 1, 1, 1}, {2}), counting({1, 1, 2, 1}), counting({1, 1, 2, 1}),
                           floats({1, 2})};
  const float low = 4 * std::tanh(0.5F);
  const float high = 4 * std::tanh(1.0F);
  const float weight = 1 / (1 + std::exp(high - low));
  int mode = 0;
  for (const std::vector<float>& scores :
       {std::vector<float>{1, 2}, {2, 4}, {low, high}, {weight, 1 - weight}}) {
    check_results(23,
                  "y, k, v, s = Attention<scale = 0.5, softcap = 4.0, qk_matmul_output_mode = " +
                      std::to_string(mode++) + ">(a, b, c, d)",
                  inputs,
                  {floats({1, 1, 1, 1}, {2 - weight}), inputs[1], inputs[2], floats({1, 1, 1, 2}, scores)});
  }
}

TEST_CASE("RotaryEmbedding looks its angles up by position", "[layers]") {
  // No turn, and a quarter.
  check_results(23, "y = RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 2>(a, b, c, d)",
                {counting({1, 2, 6}), floats({2, 1}, {1, 0}), floats({2, 1}, {0, 1}),
                 Array::of<std::int64_t>({1, 2}, std::vector<std::int64_t>{1, 0})},
                {floats({1, 2, 6}, {-2, 1, 3, -5, 4, 6, 7, 8, 9, 10, 11, 12})});
  check_results(23, "y = RotaryEmbedding<interleaved = 1>(a, b, c)",
                {counting({1, 2, 1, 4}), floats({1, 1, 2}, {1, 0}), floats({1, 1, 2}, {0, 1})},
                {floats({1, 2, 1, 4}, {1, 2, -4, 3, 5, 6, -8, 7})});
}

TEST_CASE("TensorScatter writes from each sample's own index", "[layers]") {
  const std::vector inputs{blank({2, 3, 1}), counting({2, 2, 1}), longs({1, 5})};
  check_results(24, "y = TensorScatter(a, b)", inputs, {floats({2, 3, 1}, {1, 2, 0, 3, 4, 0})});
  check_results(24, R"(y = TensorScatter<mode = "circular">(a, b, c))", inputs,
                {floats({2, 3, 1}, {0, 1, 2, 4, 0, 3})});
}

TEST_CASE("RoiAlign shifts by half a pixel from opset 16", "[layers]") {
  const std::vector inputs{counting({2, 1, 4, 4}), floats({1, 4}, {0, 0, 4, 4}), longs({1})};
  check_results(10, "y = RoiAlign<spatial_scale = 0.5>(a, b, c)", inputs, {floats({1, 1, 1, 1}, {22})});
  check_results(16, "y = RoiAlign<spatial_scale = 0.5>(a, b, c)", inputs, {floats({1, 1, 1, 1}, {19.5F})});
  check_results(16, R"(y = RoiAlign<mode = "max", sampling_ratio = 1>(a, b, c))", inputs,
                {floats({1, 1, 1, 1}, {27 / 4.0F})});
}

TEST_CASE("MaxRoiPool takes its picture from the first column", "[layers]") {
  check_results(22, "y = MaxRoiPool<pooled_shape = [1, 2], spatial_scale = 0.5>(a, b)",
                {counting({2, 1, 4, 4}), floats({2, 5}, {1, 0, 0, 6, 2, 0, 6, 4, 12, 4})},
                {floats({2, 1, 1, 2}, {22, 24, 12, 0})});
}

TEST_CASE("AffineGrid takes the size of a whole batch", "[layers]") {
  check_results(20, "y = AffineGrid<align_corners = 1>(a, b)",
                {floats({1, 2, 3}, {2, 0, 1, 0, 1, 0}), longs({1, 3, 2, 2})},
                {floats({1, 2, 2, 2}, {-1, -1, 3, -1, -1, 1, 3, 1})});
}

TEST_CASE("DeformConv takes a bias and then a mask", "[layers]") {
  check_results(19, "y = DeformConv<strides = [2, 2]>(a, b, c, d, e)",
                {counting({1, 1, 2, 3}), floats({1, 1, 1, 1}, {2}), floats({1, 2, 1, 2}, {1, 0, 0.5F, 0.5F}),
                 floats({100}), floats({1, 1, 1, 2}, {1, 3})},
                {floats({1, 1, 1, 2}, {109, 109})});
}

TEST_CASE("Col2Im has all its leading pads first", "[layers]") {
  check_results(18, "y = Col2Im<pads = [0, 1, 0, 0]>(a, b, c)",
                {counting({1, 2, 3}), longs({1, 3}), longs({1, 2})}, {floats({1, 1, 1, 3}, {6, 8, 6})});
}

TEST_CASE("CenterCropPad leaves the odd element at the end", "[layers]") {
  check_results(18, "y = CenterCropPad<axes = [-1, 0]>(a, b)", {counting({1, 5}), longs({2, 4})},
                {floats({4, 2}, {0, 0, 2, 3, 0, 0, 0, 0})});
}

TEST_CASE("MaxUnpool undoes a MaxPool that dropped a column", "[layers]") {
  check_results(22,
                "v, i = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a) y = MaxUnpool<kernel_shape = [2, "
                "2], strides = [2, 2]>(v, i, b)",
                {counting({1, 2, 2, 3}), longs({1, 2, 2, 3})},
                {floats({1, 2, 2, 3}, {0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 11, 0})});
}

TEST_CASE("the Lp operators", "[layers][float32]") {
  const Array rows = floats({2, 2}, {3, -4, 0, 0});
  check_results(22, "y = LpNormalization(a)", {rows}, {floats({2, 2}, {0.6F, -0.8F, 0, 0})});
  check_results(1, "y = LpNormalization<p = 1, axis = 0>(a)", {rows}, {floats({2, 2}, {1, -1, 0, 0})});
  const Array line = floats({1, 1, 1, 3}, {3, -4, 12});
  check_results(18, "y = LpPool<kernel_shape = [1, 2], strides = [1, 2], ceil_mode = 1>(a)", {line},
                {floats({1, 1, 1, 2}, {5, 12})});
  check_results(2, "y = GlobalLpPool(a)", {line}, {floats({1, 1, 1, 1}, {13})});
  check_results(1, "y = GlobalLpPool<p = 1.0>(a)", {line}, {floats({1, 1, 1, 1}, {19})});
}

TEST_CASE("TfIdfVectorizer weighs its counts", "[layers]") {
  const auto node = [](const std::string& mode) {
    return "y = TfIdfVectorizer<mode = \"" + mode +
           "\", min_gram_length = 1, max_gram_length = 2, max_skip_count = 9000000000, "
           "ngram_counts = [0, 1], pool_int64s = [7, 7, 0], ngram_indexes = [1, 0], weights = [0.5, "
           "10.0]>(a)";
  };
  check_results(9, node("TFIDF"), {ints({7, 0, 7, 0})}, {floats({1.5F, 20})});
  check_results(9, node("IDF"), {ints({7, 0, 7, 0})}, {floats({0.5F, 10})});
}

TEST_CASE("Pad, Reshape, Split and Tile have their forms of opset 1", "[layers]") {
  check_results(1, "y = Pad<paddings = [0, 1, 0, 0], value = 9.0>(a)", {counting({2, 1})},
                {floats({2, 2}, {9, 1, 9, 2})});
  check_results(1, "t = Neg(a) y = Reshape<shape = [0, 1, -1]>(t)", {counting({2, 1})},
                {floats({2, 1, 1}, {-1, -2})});
  check_results(1, "t = Neg(a) y, z = Split(t, b)", {counting({3}), floats({1, 2})},
                {floats({-1}), floats({-2, -3})});
  check_results(1, "y = Tile(a, b, c)", {counting({2, 1}), floats({2}), floats({1})},
                {floats({2, 2}, {1, 1, 2, 2})});
}

TEST_CASE("the experimental operators of the first opsets", "[layers]") {
  const Array x = counting({1, 2, 1, 2});
  check_results(7, "y = Affine<alpha = 2.0, beta = 1.0>(a)", {x}, {floats(x.shape, {3, 5, 7, 9})});
  check_results(7, "y = ImageScaler<scale = 0.5, bias = [1.0, 2.0]>(a)", {x},
                {floats(x.shape, {1.5, 2, 3.5, 4})});
  check_results(7, "y = Crop<border = [1, 2, 1, 0]>(a)", {counting({1, 1, 3, 4})},
                {floats({1, 1, 1, 2}, {10, 11})});
  check_results(7, "y = Crop<border = [1, 0, 0, 0], scale = [2, 1]>(a)", {counting({1, 1, 3, 4})},
                {floats({1, 1, 2, 1}, {2, 6})});
  check_results(9, "t = Neg(a) y = DynamicSlice(t, b, c)", {counting({4}), longs({1}), longs({3})},
                {floats({-2, -3})});
  check_results(7, "y = MeanVarianceNormalization<normalize_variance = 0>(a)", {x},
                {floats(x.shape, {-0.5, 0.5, -0.5, 0.5})});
  check_results(7, "y = MeanVarianceNormalization<across_channels = 1, normalize_variance = 0>(a)", {x},
                {floats(x.shape, {-1.5, -0.5, 0.5, 1.5})});
}

TEST_CASE("FusedConv adds its fourth input before the activation", "[layers][float32]") {
  const std::vector inputs{scattered({1, 2, 3, 3}), scattered({3, 2, 2, 2}), scattered({3}),
                           scattered({1, 3, 2, 2})};
  for (const auto& [attributes, activation] : std::vector<std::pair<std::string, std::string>>{
           {"group = 1", "y = Identity(s)"},
           {R"(activation = "Relu")", "y = Relu(s)"},
           {R"(activation = "LeakyRelu", activation_params = [0.25])", "y = LeakyRelu<alpha = 0.25>(s)"},
           {R"(activation = "HardSigmoid", activation_params = [0.5, 0.25])",
            "y = HardSigmoid<alpha = 0.5, beta = 0.25>(s)"},
           {R"(activation = "Clip", activation_params = [-0.5, 1.0])",
            "l = Constant<value_float = -0.5>() h = Constant<value_float = 1.0>() y = Clip(s, l, h)"}}) {
    check_fused("y = com.microsoft.FusedConv<" + attributes + ">(a, b, c, d)",
                "t = Conv(a, b, c) s = Add(t, d) " + activation, inputs);
  }
}

TEST_CASE("the fused products", "[layers][float32]") {
  const std::vector inputs{scattered({2, 3}), scattered({4, 3}), scattered({4})};
  for (const std::string activation : {"Sigmoid", "Softplus", "Softsign", "Tanh"}) {
    check_fused("y = com.microsoft.FusedGemm<transB = 1, activation = \"" + activation + "\">(a, b, c)",
                "t = Gemm<transB = 1>(a, b, c) y = " + activation + "(t)", inputs);
  }
  check_fused(
      R"(y = com.microsoft.FusedGemm<transB = 1, activation = "Selu", activation_alpha = 2.0, activation_gamma = 3.0>(a, b))",
      "t = Gemm<transB = 1>(a, b) y = Selu<alpha = 2.0, gamma = 3.0>(t)", inputs);
  check_fused("y = com.microsoft.TransposeMatMul<transB = 1, alpha = 0.5>(a, b)",
              "y = Gemm<transB = 1, alpha = 0.5>(a, b)", inputs);
  check_fused("y = com.microsoft.FusedMatMul<transA = 1, transBatchA = 1, transBatchB = 1>(a, b)",
              R"(y = Einsum<equation = "kabm,kabn->abmn">(a, b))",
              {scattered({3, 2, 2, 4}), scattered({3, 2, 2, 5})});
}

TEST_CASE("the fused forms of Gelu, and GridSample before it was standard", "[layers][float32]") {
  const std::vector inputs{scattered({2, 3}), floats({-2, 0.5F, 1})};
  check_fused("y = com.microsoft.Gelu(a)", "y = Gelu(a)", inputs);
  check_fused("y = com.microsoft.BiasGelu(a, b)", "s = Add(a, b) y = Gelu(s)", inputs);
  check_fused("y = com.microsoft.FastGelu(a, b)", R"(s = Add(a, b) y = Gelu<approximate = "tanh">(s))",
              inputs);
  check_fused("y = com.microsoft.QuickGelu(a)", "y = Swish<alpha = 1.702>(a)", inputs);
  check_fused(R"(y = com.microsoft.GridSample<mode = "bicubic">(a, b))",
              R"(y = GridSample<mode = "cubic">(a, b))", {scattered({1, 1, 3, 3}), scattered({1, 1, 2, 2})});
}

TEST_CASE("the fused norms give their statistics and their sums", "[layers][float32]") {
  const std::vector inputs{floats({1, 1, 2}, {0, 3}), floats({1, 2}, {-1, 2}), floats({5, 10}),
                           floats({2, 2}), floats({100, 200})};
  const Array sum = floats({1, 1, 2}, {1, 7});
  const auto statistic = [](float value) { return floats({1, 1, 1}, {value}); };
  check_results(17, "y, m, r, s = com.microsoft.SkipLayerNormalization(a, b, c, e, d)", inputs,
                {floats({1, 1, 2}, {95, 210}), statistic(4), statistic(1 / 3.0F), sum});
  check_results(17, "y, m, r, s = com.microsoft.SkipSimplifiedLayerNormalization(a, b, c, d)", inputs,
                {floats({1, 1, 2}, {1, 14}), statistic(0), statistic(0.2F), sum});
  check_results(17, "y, r = SimplifiedLayerNormalization(a, b)", {sum, inputs[2]},
                {floats({1, 1, 2}, {1, 14}), statistic(0.2F)});
}

TEST_CASE("the layers refuse absurd attributes", "[layers]") {
  const Array x = counting({1, 1, 2, 2});
  const std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const std::vector regions{x, counting({1, 4}), longs({0})};
  CHECK_ERROR(run_nodes(16, "y = RoiAlign<sampling_ratio = 1000000>(a, b, c)", regions), LimitExceeded,
              "1000000");
  CHECK_ERROR(run_nodes(16, "y = RoiAlign<output_width = 9223372036854775807>(a, b, c)", regions),
              LimitExceeded, "RoiAlign");
  CHECK_ERROR(run_nodes(22, "y = MaxRoiPool(a, b)", regions), InvalidArgument, "pooled_shape");
  CHECK_ERROR(run_nodes(23, "y = Attention(a, a, a)", {counting({1, 2, 2})}), InvalidArgument,
              "q_num_heads is 0");
  CHECK_ERROR(
      run_nodes(23, "y = RotaryEmbedding<rotary_embedding_dim = 6>(a, b, b)", {x, counting({1, 2, 1})}),
      InvalidArgument, "6 / 2");
  CHECK_ERROR(run_nodes(24, "y = TensorScatter(a, b)", {x, counting({1, 1, 3, 2})}), InvalidArgument,
              "[1, 1, 3, 2]");
  CHECK_ERROR(run_nodes(18, "y = CenterCropPad<axes = [2]>(a, b)", {x, longs({most})}), LimitExceeded,
              "CenterCropPad");
  CHECK_ERROR(run_nodes(18, "y = Col2Im(a, b, b)", {counting({1, 1, 1}), longs({most, most})}), LimitExceeded,
              "Col2Im");
  CHECK_ERROR(run_nodes(19, "y = DeformConv<offset_group = 2>(a, a, b)", {x, counting({1, 8, 1, 1})}),
              InvalidArgument, "2 groups");
  CHECK_ERROR(run_nodes(22, "y = LpNormalization<p = 3>(a)", {x}), InvalidArgument, "p is 3");
  CHECK_ERROR(run_nodes(1, "y, z = Split(a, b)", {x, floats({1e30F, 1})}), InvalidArgument, "out of range");
  CHECK_ERROR(run_nodes(17, R"(y = com.microsoft.FusedConv<activation = "Clip">(a, a))", {x}),
              InvalidArgument, "Clip takes 2");
  CHECK_ERROR(run_nodes(17, R"(y = com.microsoft.FusedConv<activation = "Odd">(a, a))", {x}), Unsupported,
              "Odd");
}

}  // namespace
}  // namespace tessera::testing
