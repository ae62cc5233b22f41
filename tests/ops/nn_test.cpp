#include <algorithm>

#include "tests/ops/cases.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

Input image(double low = -3, double high = 3) { return floats({2, 3, 7, 9}, low, high); }
Input weights(const Shape& shape) { return floats(shape, -1, 1); }

TEST_CASE("convolution in two dimensions", "[quick]") {
  check_cases({
      {OP(conv(a, b)), Summed, {image(), weights({5, 3, 3, 3})}},
      {OP(conv(a, b, {.bias = c})), Summed, {floats({1, 9, 5, 7}), weights({6, 9, 1, 1}), floats({6})}},
      {OP(conv(a, b, {.padding = {{1, 1}}})), Summed, {floats({1, 8, 6, 8}), weights({8, 8, 3, 3})}},
      {OP(conv(a, b, {.stride = {2, 3}, .padding = {{0, 1}, {2, 1}}})),
       Summed,
       {image(), weights({5, 3, 2, 3})}},
      {OP(conv(a, b, {.padding = {{4, 4}}, .dilation = {2, 3}})), Summed, {image(), weights({1, 3, 3, 2})}},
      {OP(conv(a, b, {.bias = c, .padding = {{1, 1}}, .channels_last = true})),
       Summed,
       {floats({2, 7, 9, 3}), weights({5, 3, 3, 3}), floats({5})}},
      {OP(conv(a, b)), Summed, {typed(Float16, {1, 3, 5, 5}), typed(Float16, {2, 3, 5, 5})}},
      {OP(conv(a, b)), Summed, {floats({0, 3, 5, 5}), weights({2, 3, 3, 3})}},
  });
}

TEST_CASE("convolution in groups, and in one and three dimensions") {
  check_cases({
      {OP(conv(a, b, {.groups = 2})), Summed, {floats({1, 6, 5, 7}), weights({10, 3, 3, 3})}},
      {OP(conv(a, b, {.groups = 2})), Summed, {floats({1, 8, 5, 7}), weights({8, 4, 1, 3})}},
      {OP(conv(a, b, {.bias = c, .stride = {2}, .padding = {{1, 1}}, .groups = 5})),
       Summed,
       {floats({2, 5, 7, 9}), weights({5, 1, 3, 3}), floats({5})}},
      {OP(conv(a, b, {.groups = 3, .channels_last = true})),
       Summed,
       {floats({1, 7, 9, 3}), weights({6, 1, 3, 3})}},
      {OP(conv(a, b, {.stride = {2}, .padding = {{2, 1}}})),
       Summed,
       {floats({2, 3, 11}), weights({5, 3, 3})}},
      {OP(conv(a, b, {.dilation = {2}, .channels_last = true})),
       Summed,
       {floats({1, 11, 5}), weights({3, 5, 3})}},
      {OP(conv(a, b, {.stride = {1, 2, 1}, .padding = {{1, 0}}})),
       Summed,
       {floats({1, 3, 3, 5, 5}), weights({3, 3, 2, 3, 2})}},
  });
}

TEST_CASE("convolutions among other ops") {
  const Input x = floats({1, 5, 7, 9});
  check_cases({
      {OP(relu(conv(a, b, {.bias = c, .padding = {{1, 1}}}) + a)),
       Summed,
       {x, weights({5, 5, 3, 3}), floats({5})}},
      {OP(conv(relu(conv(a, b)), c, {.padding = {{1, 1}}})),
       Summed,
       {x, weights({7, 5, 1, 1}), weights({3, 7, 3, 3})}},
      // The padding is zero, whatever the op before would make of a zero.
      {OP(conv(1 / a, b, {.padding = {{1, 1}}})), Summed, {image(1, 3), weights({2, 3, 3, 3})}},
      {OP(conv(concat({a, conv(a, b)}, 1), c)), Summed, {x, weights({2, 5, 1, 1}), weights({3, 7, 2, 2})}},
      {OP(depth_to_space(conv(max_pool(a, {2}), b), 2)), Summed, {x, weights({12, 5, 1, 1})}},
  });
  check_large_cases(
      {{OP(conv(a, b)), Summed, {floats({1, 8001, 3, 4}, 0, 1), floats({2, 8001, 3, 3}, 0, 0.1)}}});
}

TEST_CASE("transposed convolution") {
  check_cases({
      {OP(conv_transpose(a, b)), Summed, {image(), weights({3, 5, 3, 3})}},
      {OP(conv_transpose(a, b, {.bias = c, .stride = {2}})),
       Summed,
       {image(), weights({3, 5, 2, 2}), floats({5})}},
      {OP(conv_transpose(a, b, {.stride = {2, 3}, .padding = {{1, 0}, {1, 2}}, .output_padding = {1, 2}})),
       Summed,
       {image(), weights({3, 2, 3, 4})}},
      {OP(conv_transpose(a, b, {.stride = {2}, .dilation = {2}, .groups = 2, .channels_last = true})),
       Summed,
       {floats({1, 5, 3, 6}), weights({6, 3, 3, 2})}},
      {OP(conv_transpose(a, b, {.stride = {3}})), Summed, {floats({2, 3, 5}), weights({3, 1, 2})}},
      {OP(conv_transpose(a, b, {.stride = {2}})),
       Summed,
       {floats({1, 2, 3, 3, 3}), weights({2, 3, 2, 3, 2})}},
  });
}

TEST_CASE("pooling") {
  Input with_nan = floats({1, 1, 4, 5});
  with_nan.listed = {1, not_a_number, -inf, -inf, 0, 2, 3, -inf, -inf};
  check_cases({
      {OP(max_pool(a, {2})), Exact, {image()}},
      {OP(max_pool(a, {2})), Exact, {with_nan}},
      {OP(max_pool(a, {3}, {.stride = {2}, .padding = {{1, 1}}})), Exact, {image(-3, -1)}},
      {OP(max_pool(a, {2, 3}, {.stride = {2}, .dilation = {2, 1}, .ceil_mode = true})),
       Exact,
       {floats({1, 3, 8, 8})}},
      {OP(max_pool(a, {2}, {.padding = {{1, 1}}, .ceil_mode = true})), Exact, {floats({1, 3, 5})}},
      {OP(max_pool(a, {2}, {.channels_last = true})), Exact, {typed(UInt8, {1, 5, 4, 7, 3})}},
      {OP(max_pool_with_indices(a, {3}, {.stride = {2}, .padding = {{1, 1}}}).indices),
       Exact,
       {integers({2, 3, 7, 9}, -3, -1)}},
      {OP(max_pool_with_indices(a, {2}, {.channels_last = true}).indices), Exact, {floats({2, 7, 9, 3})}},
      {OP(max_pool_with_indices(a, {2}).values), Exact, {image()}},
      {OP(average_pool(a, {2, 3})), Close, {image()}},
      {OP(average_pool(a, {3}, {.stride = {1}, .padding = {{1, 2}}})), Close, {image()}},
      {OP(average_pool(a, {3},
                       {.stride = {2}, .padding = {{1, 1}}, .ceil_mode = true, .count_include_pad = true})),
       Close,
       {floats({1, 3, 6, 8})}},
      {OP(average_pool(a, {2}, {.dilation = {2}, .channels_last = true})), Close, {floats({2, 9, 5})}},
      {OP(average_pool(a, {2}, {.ceil_mode = true})), Close, {floats({1, 2, 3, 5, 5})}},
      {OP(average_pool(a, {17, 19}, {.stride = {3}, .padding = {{2, 1}}, .ceil_mode = true})),
       Close,
       {floats({1, 3, 23, 27})}},
      {OP(global_average_pool(a)), Close, {image()}},
      {OP(global_average_pool(a, {.channels_last = true})), Close, {image()}},
      {OP(global_max_pool(a)), Exact, {image(-3, -1)}},
  });
  check_large_cases({{OP(average_pool(a, {259})), Close, {floats({1, 1, 259, 259}, 0, 1)}}});
}

TEST_CASE("normalisation") {
  const Input three = floats({3});
  check_cases({
      {OP(batch_norm(a, b, c, {.scale = d, .bias = e})),
       Summed,
       {image(), three, floats({3}, 0.5, 2), three, three}},
      {OP(batch_norm(a, b, c, {.epsilon = 0.5, .channels_last = true})),
       Summed,
       {floats({2, 5, 3}), three, floats({3}, 0, 2)}},
      {OP(instance_norm(a, {.scale = b, .bias = c})), Summed, {image(), three, three}},
      {OP(instance_norm(a, {.channels_last = true})), Summed, {floats({2, 5, 7, 3}, 200, 900)}},
      {OP(group_norm(a, 2, {.scale = b, .bias = c})),
       Summed,
       {floats({2, 6, 3, 5}), floats({6}), floats({6})}},
      {OP(group_norm(a, 3, {.channels_last = true})), Summed, {floats({2, 7, 9})}},
      {OP(layer_norm(a, {.scale = b, .bias = c})), Summed, {image(), floats({9}), floats({9})}},
      {OP(layer_norm(a, {.axes = {1, 3}, .epsilon = 0.25})), Summed, {image()}},
      {OP(layer_norm(a)), Summed, {{Float16, {5, 7}, -900, 900}}},
      {OP(rms_norm(a, {.scale = b})), Summed, {image(), floats({9})}},
      {OP(local_response_norm(a, 3, {.alpha = 0.5})), Close, {floats({2, 5, 3, 3})}},
      {OP(local_response_norm(a, 4, {.alpha = 2, .beta = 0.5, .bias = 2, .channels_last = true})),
       Close,
       {image()}},
  });
}

/// Some variant of each family must have run. All but "targets" need compute shaders and shared memory.
void check_families(const std::set<std::string>& tried, const std::vector<std::string>& families) {
  CHECK_FALSE(tried.empty());
  for (const std::string& family : families) {
    const DeviceInfo& device = shared_engine().device();
    if (family != "targets" && (!device.limits.compute || device.device_class == DeviceClass::Tiled))
      continue;
    CAPTURE(family, tried);
    CHECK(std::ranges::any_of(tried, [&](const std::string& name) { return name.starts_with(family); }));
  }
}

// Shapes that are large enough for the tuned variants, and that none of their blocks divides.

TEST_CASE("every variant of matmul", "[variants]") {
  const auto tried = check_variants({
      {OP(matmul(a, b)), Summed, {floats({259, 133}), floats({133, 261})}},
      {OP(relu(matmul(a, b, {.transpose_b = true}) + c)),
       Summed,
       {floats({2, 131, 67}), floats({135, 67}), floats({135})}},
      {OP(matmul(a, b)), Summed, {floats({1, 1031}), floats({1031, 259})}},
  });
  check_families(tried, {"registers", "targets"});
}

TEST_CASE("every variant of convolution", "[variants]") {
  const auto tried = check_variants({
      {OP(relu(conv(a, b, {.bias = c, .padding = {{1, 1}}}))),
       Summed,
       {floats({1, 7, 67, 69}), weights({18, 7, 3, 3}), floats({18})}},
      {OP(conv(a, b, {.stride = {2}})), Summed, {floats({2, 37, 41, 43}), weights({35, 37, 1, 1})}},
      {OP(conv(a, b, {.padding = {{1, 1}}, .groups = 10})),
       Summed,
       {floats({1, 10, 67, 69}), weights({10, 1, 3, 3})}},
  });
  check_families(tried, {"team", "shared", "winograd", "targets"});
}

TEST_CASE("every variant of convolution is exact on integers", "[variants]") {
  const auto tried = check_variants({
      {OP(conv(cast(a, DType::Float32), b, {.bias = c, .padding = {{1, 1}}})),
       Exact,
       {integers({1, 4, 8, 9}), integers({4, 4, 3, 3}, -3, 3), integers({4})}},
  });
  check_families(tried, {"shared", "winograd"});
}

TEST_CASE("every variant of reductions, softmax and transpose", "[variants]") {
  const auto tried = check_variants({
      {OP(sum(a, {1})), Summed, {floats({67, 2051})}},
      {OP(max(a, {0})), Exact, {floats({2051, 67}, -9, -1)}},
      {OP(argmax(a, -1)), Exact, {integers({35, 2051}, 0, 500)}},
      {OP(softmax(a)), Relative, {floats({131, 1001})}},
      {OP(transpose(a)), Exact, {floats({515, 259})}},
      {OP(transpose(a, {0, 3, 1, 2})), Exact, {floats({1, 131, 133, 3})}},
  });
  check_families(tried, {"team", "tiles", "targets"});
}

}  // namespace
}  // namespace tessera::testing
