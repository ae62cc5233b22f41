#include "tools/cli/selftest_checks.hpp"

#include <cstdint>
#include <limits>
#include <numbers>

#include <tessera/ops.hpp>

namespace tessera::cli {
namespace {

using In = const std::vector<Tensor>&;
using Checks = std::vector<SelfCheck>;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float largest_float = std::numeric_limits<float>::max();

/// Whole numbers from `low` to `high` with no pattern, over `divisor`. Float16 holds them exactly.
template <class T>
Array scattered(const Shape& shape, int low, int high, T divisor = 1) {
  std::vector<T> values(static_cast<std::size_t>(shape.elements()));
  auto state = static_cast<std::uint32_t>(values.size());
  for (T& value : values) {
    state = state * 1664525U + 1013904223U;
    value = static_cast<T>(static_cast<T>(low + static_cast<int>((state >> 8) % (high - low + 1))) / divisor);
  }
  return Array::of<T>(shape, values);
}

Array reals(const Shape& shape) { return scattered(shape, -128, 128, 64.0F); }
Array whole(const Shape& shape, int low, int high) { return scattered<std::int32_t>(shape, low, high); }
Array pixels(const Shape& shape) { return scattered<std::uint8_t>(shape, 0, 255); }

template <class T = float>
Array row(const std::vector<T>& values) {
  return Array::of<T>({std::ssize(values)}, values);
}

Checks elementwise_checks() {
  const Array x = reals({5, 7});
  const Array n = whole({5, 7}, -99, 99);
  return {
      {"arithmetic", {x, reals({7})}, [](In a) { return (a[0] * a[1] - a[0]) / (abs(a[1]) + 1); }},
      {"exp, log and pow", {x}, [](In a) { return exp(a[0]) + log1p(abs(a[0])) + pow(abs(a[0]), 1.5F); }},
      {"trigonometry", {x}, [](In a) { return sin(a[0]) + atan2(a[0], cos(a[0])) + asin(a[0] / 2); }},
      {"activations", {x}, [](In a) { return gelu(a[0]) + mish(a[0]) + elu(a[0]) + hard_swish(a[0]); }},
      {"logic", {x, n}, [](In a) { return where(logical_xor(less(a[0], 0), greater(a[1], 9)), a[1], 7); }},
      {"integers",
       {n},
       [](In a) { return bitwise_xor(floor_divide(a[0], -7), left_shift(mod(a[0], 5), 20)); }},
      {"int64", {n}, [](In a) { return floor_divide(cast(a[0], DType::Int64) * 123456789012, 1001); }},
      {"a large sum", {reals({1024, 1024})}, [](In a) { return a[0] + 1; }},
      {"bytes", {pixels({5, 7})}, [](In a) { return a[0] + a[0]; }},
      {"complex numbers", {x}, [](In a) { return imag(complex(a[0], 1) * complex(2, a[0])); }},
  };
}

Checks movement_checks() {
  const Array x = reals({3, 9, 10});
  const Array indices = whole({3, 4, 10}, 0, 8);
  return {
      {"transpose", {reals({18, 20, 22})}, [](In a) { return transpose(a[0], {2, 0, 1}); }},
      {"tile and slice", {x}, [](In a) { return slice(tile(a[0], {1, 2, 3}), 2, {25, 2, -3}); }},
      {"concat and pad",
       {x},
       [](In a) { return pad(concat({a[0], triu(a[0])}, 1), {0, 2, 3}, {PadMode::Reflect}); }},
      {"depth to space", {reals({1, 8, 5, 3})}, [](In a) { return depth_to_space(a[0], 2); }},
      {"gather", {x, indices}, [](In a) { return gather_elements(a[0], a[1], 1); }},
      {"scatter",
       {x, indices, reals({3, 4, 10})},
       [](In a) { return scatter_elements(a[0], a[1], a[2], 1, ScatterMode::Add); }},
      {"scatter by blending",
       {x, indices, reals({3, 4, 10})},
       [](In a) { return scatter_elements(a[0], a[1], a[2], 1, ScatterMode::AddInAnyOrder); }},
      {"histogram", {pixels({40, 50})}, [](In a) { return histogram(a[0], 16, {0, 256}); }},
      {"creation", {whole({6}, 0, 5)}, [](In a) { return one_hot(a[0], 6) + eye(a[0].engine(), 6, 6); }},
  };
}

Checks reduction_checks() {
  const Array rows = reals({6, 1000});
  const Array x = reals({7, 45});
  return {
      {"sum of rows", {rows}, [](In a) { return sum(a[0], {1}); }},
      {"greatest of columns", {reals({70, 9})}, [](In a) { return max(a[0], {0}); }},
      {"argmax", {x}, [](In a) { return argmax(a[0], 1); }},
      {"softmax", {rows}, [](In a) { return softmax(a[0]); }},
      {"short softmax", {x}, [](In a) { return log_softmax(a[0], 0); }},
      {"cumsum", {x}, [](In a) { return cumsum(a[0], 1); }},
      {"top k", {reals({3, 13})}, [](In a) { return top_k(a[0], 3).indices; }},
  };
}

Checks product_checks() {
  return {
      {"matmul", {reals({129, 19}), reals({19, 131})}, [](In a) { return matmul(a[0], a[1]); }},
      {"deep matmul", {reals({5, 300}), reals({300, 3})}, [](In a) { return matmul(a[0], a[1]); }},
      {"integer einsum",
       {whole({2, 5, 6}, -99, 99)},
       [](In a) { return einsum("bij,bkj->bik", {a[0], a[0]}); }},
  };
}

Checks network_checks() {
  const Array x = reals({1, 6, 9, 11});
  return {
      {"conv",
       {reals({1, 5, 9, 11}), reals({16, 5, 3, 3})},
       [](In a) { return relu(conv(a[0], a[1], {.padding = {1}})); }},
      // Large enough for tiles of Winograd's form.
      {"wide conv",
       {reals({1, 16, 12, 13}), reals({16, 16, 3, 3})},
       [](In a) { return conv(a[0], a[1], {.padding = {1}}); }},
      // Deep enough for teams.
      {"deep conv", {reals({1, 32, 3, 4}), reals({8, 32, 1, 1})}, [](In a) { return conv(a[0], a[1]); }},
      {"depthwise conv",
       {x, reals({6, 1, 2, 2})},
       [](In a) { return conv(a[0], a[1], {.stride = {2}, .groups = 6}); }},
      {"transposed conv",
       {reals({1, 2, 4, 5}), reals({2, 3, 2, 2})},
       [](In a) { return conv_transpose(a[0], a[1], {.stride = {2}}); }},
      {"pools", {x}, [](In a) { return average_pool(max_pool(a[0], {2}), {3}, {.padding = {1}}); }},
      {"layer norm", {reals({5, 12})}, [](In a) { return layer_norm(a[0]); }},
      {"attention", {reals({2, 70, 16})}, [](In a) { return attention(a[0], a[0], a[0], {.causal = true}); }},
  };
}

Checks filter_checks() {
  const Array x = reals({19, 23, 3});
  const Array matrix = Array::of<float>({2, 3}, std::vector{0.75F, 0.25F, -2.0F, -0.5F, 1.0F, 6.0F});
  return {
      {"box blur", {x}, [](In a) { return box_blur(a[0], 8); }},
      {"median", {x}, [](In a) { return median_filter(a[0], 1); }},
      {"warp", {x, matrix}, [](In a) { return warp_affine(a[0], a[1]); }},
      {"colour cube", {x, reals({3, 3, 3, 3})}, [](In a) { return apply_lut_3d(a[0], a[1]); }},
  };
}

Checks picture_checks() {
  const Array x = reals({1, 2, 9, 11});
  return {
      {"resize",
       {x},
       [](In a) { return resize(a[0], {.sizes = {1, 2, 13, 20}, .interpolation = Interpolation::Cubic}); }},
      {"antialiased resize",
       {x},
       [](In a) { return resize(a[0], {.sizes = {1, 2, 4, 5}, .antialias = true}); }},
      {"grid sample", {x, reals({1, 4, 5, 2})}, [](In a) { return grid_sample(a[0], a[1]); }},
      {"blur", {reals({9, 11, 3})}, [](In a) { return gaussian_blur(a[0], 1.5F); }},
      {"pixels",
       {pixels({5, 7, 3})},
       [](In a) { return to_image(from_image(a[0], {.order = ChannelOrder::Bgr})); }},
      {"YUV", {pixels({6, 8, 2})}, [](In a) { return from_yuyv(a[0]); }},
  };
}

std::vector<Tensor> run_kernel(const std::string& source, In inputs, int outputs = 1, int max_steps = 0) {
  KernelDefinition definition{.name = "selftest", .source = source, .max_steps = max_steps};
  for (std::size_t i = 0; i < inputs.size(); ++i) definition.inputs.push_back({"x" + std::to_string(i)});
  for (int i = 0; i < outputs; ++i) definition.outputs.push_back({"y" + std::to_string(i)});
  return CustomKernel(definition)(inputs);
}

Checks kernel_checks() {
  return {
      {"four outputs",
       {row({1, 2})},
       [](In a) {
         return concat(
             run_kernel("void main() { y0 = x0_near(1); y1 = -x0; y2 = 5.0; y3 = x0 * x0; }", a, 4));
       },
       {2, 2, -1, -2, 5, 5, 1, 4}},
      {"a counted loop",
       {row({3, 1500})},
       [](In a) { return run_kernel("void main() { while (y0 < x0) y0 += 2.0; }", a, 1, 1000)[0]; },
       {4, 1500}},
  };
}

Checks special_value_checks() {
  const Array special = row({nan, inf, -inf, 0, -2});
  return {
      {"NaN passes max", {special}, [](In a) { return maximum(a[0], -1); }, {nan, inf, -1, 0, -1}},
      {"Inf times 0", {special}, [](In a) { return a[0] * 0; }, {nan, nan, nan, 0, 0}},
      {"x - x", {special}, [](In a) { return subtract(a[0], a[0]); }, {nan, nan, nan, 0, 0}},
      {"NaN is unequal", {special}, [](In a) { return equal(a[0], a[0]); }, {0, 1, 1, 1, 1}},
      {"division by 0",
       {row({1, -1, 0}), row({0, 0, 0})},
       [](In a) { return a[0] / a[1]; },
       {inf, -inf, nan}},
      {"NaN in a sum", {special}, [](In a) { return sum(a[0]); }, {nan}},
      {"saturating casts",
       {special},
       [](In a) { return cast(a[0], DType::Int32); },
       {0, INT32_MAX, INT32_MIN, 0, -2}},
      {"float16 rounds and overflows",
       {row({1.0009F, 70000})},
       [](In a) { return cast(a[0], DType::Float16); },
       {1.0009765625, inf},
       true},
      {"halves round to even", {row({0.5F, 1.5F, -2.5F})}, [](In a) { return round(a[0]); }, {0, 2, -2}},
      {"a negative base", {row({-2, 0}), row({3, 0})}, [](In a) { return pow(a[0], a[1]); }, {-8, 1}},
      {"atan2 on the axes",
       {row({0, 0}), row({0, -1})},
       [](In a) { return atan2(a[0], a[1]); },
       {0, std::numbers::pi}},
  };
}

/// Those that docs/devices.md lists.
Checks driver_fault_checks() {
  const auto times_largest = [](In a) {
    return run_kernel("void main() { y0 = x0 * 3.4028235e+38; }", a)[0];
  };
  return {
      {"the largest float", {row({1, 0})}, times_largest, {largest_float, 0}, true},
      {"a masked softmax", {row({-inf, 0, 0})}, [](In a) { return softmax(a[0]); }, {0, 0.5, 0.5}},
      {"Inf in a half",
       {row({inf, 2, -7e4F, 2})},
       [](In a) { return cast(a[0], DType::Float16); },
       {inf, 2, -inf, 2}},
      {"the order of sums",
       {row({0.25F, 1.75F})},
       [](In a) { return (a[0] + 12582912.0F) - 12582912.0F; },
       {0, 2},
       true},
      {"a sampler that cancels",
       {row({1, 2}), row({3, 4})},
       [](In a) { return run_kernel("void main() { y0 = (x1 - x0) + x0; }", a)[0]; },
       {3, 4}},
      {"a literal minus an index", {row({1, 2, 3, 4, 5})}, [](In a) { return flip(a[0]); }, {5, 4, 3, 2, 1}},
      {"nested integer min and max",
       {row<std::int32_t>({-7, 0, 9})},
       [](In a) { return maximum(sign(a[0]), minimum(a[0], -3)); },
       {-1, 0, 1}},
      {"a long loop",
       {row(std::vector<std::int32_t>(300'000, 1))},
       [](In a) { return matmul(a[0], a[0]); },
       {300'000}},
      {"tanh of large numbers", {row({-200, 200})}, [](In a) { return tanh(a[0]); }, {-1, 1}},
      {"integers past 2^24",
       {row<std::int32_t>({16777217, -2147483647})},
       [](In a) { return a[0] + 2; },
       {16777219, -2147483645}},
  };
}

}  // namespace

std::vector<SelfCheckGroup> self_checks() {
  return {{"elementwise", elementwise_checks()},
          {"movement", movement_checks()},
          {"reductions", reduction_checks()},
          {"products", product_checks()},
          {"networks", network_checks()},
          {"pictures", picture_checks()},
          {"filters", filter_checks()},
          {"kernels", kernel_checks()},
          {"special-values", special_value_checks()},
          {"driver-faults", driver_fault_checks()}};
}

}  // namespace tessera::cli
