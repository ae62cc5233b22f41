// What neither fusion, a faster form of a kernel, half storage nor the driver's compiler may change.

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float largest = std::numeric_limits<float>::max();

Floats floats_of(const Tensor& x) {
  const std::vector<double> values = read_computed(x).values<double>();
  return {values.begin(), values.end()};
}

TEST_CASE("fused elementwise ops keep their order", "[exact]") {
  for (const Configuration& configuration : precise_configurations()) {
    INFO(configuration);
    const Engine engine = shared_engine(configuration);
    const Tensor x = engine.tensor({5}, {0.25F, 1.75F, -2.5F, 3.5F, 100.125F});
    const Floats rounded{0, 2, -2, 4, 100};
    const auto scalar = [&](float value) { return full(engine, {}, value); };
    const Tensor k = scalar(12582912);
    CHECK(floats_of((x + k) - k) == rounded);
    CHECK(floats_of((x - k) + k) == rounded);
    CHECK(floats_of(-k + (k + x)) == rounded);
    CHECK(floats_of((x + k * 4096) - k * 4096) == Floats(5, 0));
    CHECK(floats_of((sum(unsqueeze(x, {1}), {1}) + k) - k) == rounded);
    CHECK(floats_of(sum((x + k) - k)) == Floats{104});
    const Tensor huge = scalar(0x1p127F);
    CHECK(floats_of(abs(x * huge * 16) / huge) == Floats(5, infinity));
    const Tensor zero = engine.tensor({5}, Floats(5, 0));
    CHECK(floats_of(is_nan(zero / zero)) == Floats(5, 1));
    CHECK(floats_of(is_nan(exp(log(zero - 1)))) == Floats(5, 1));
  }
}

TEST_CASE("the largest float is not Inf", "[exact]") {
  const Engine engine = shared_engine();
  CHECK(floats_of(engine.tensor({2}, {0x1p126F, 0x1p127F}) / 0x1p127F) == Floats{0.5F, 1});
  const Tensor masked = engine.tensor({2, 3}, {-infinity, 0.0F, 0.0F, -infinity, -infinity, 2.0F});
  CHECK(floats_of(softmax(masked)) == Floats{0, 0.5F, 0.5F, 0, 0, 1});
  CHECK(floats_of(logsumexp(masked, {1})).back() == 2);
  const auto kernel = CustomKernel::parse(R"(#pragma tessera version 1
#pragma tessera input float x
#pragma tessera output bool exact
const float top = 3.4028235e+38;
void main() { exact = floatBitsToUint(min(top, -x)) == 0x7f7fffffu && floatBitsToUint(.1f) == 0x3dcccccdu; }
)",
                                          "top.glsl");
  CHECK(floats_of(kernel({masked})[0]) == Floats{1, 0, 0, 1, 1, 0});
}

TEST_CASE("integer pictures are filtered in float32 at any precision", "[exact]") {
  SKIP_UNLESS(best_precision() == Precision::Float32, "needs float32 targets");
  const Engine engine = shared_engine({.precision = Precision::Float16});
  const int level = GENERATE(3001, 100'000);
  const Tensor x = engine.tensor({16, 16, 1}, std::vector<int>(256, level));
  for (const Tensor& y :
       {box_blur(x, 1), box_blur(x, 9), gaussian_blur(x, 2.0F),
        resize(x, {.axes = {0, 1}, .sizes = {5, 5}, .interpolation = Interpolation::Lanczos})})
    CHECK(y.read<int>() == std::vector<int>(y.shape().elements(), level));
}

TEST_CASE("a small epsilon guards its division at float16 precision", "[exact]") {
  const Engine engine = shared_engine({.precision = Precision::Float16});
  const Tensor x = engine.input({3, 200});
  const Tensor epsilon = engine.scalar_input();
  const Tensor norm = l2_norm(x, {1}, {.keep_dims = true});
  const Tensor power = mean(x * x, {1}, {.keep_dims = true});
  const std::vector<PlanOutput> guarded{
      x / maximum(norm, 1e-12),
      x / broadcast_to(clip(norm, 1e-12, largest), x.shape()),
      x * reciprocal(norm + epsilon),
      x * rsqrt(power + 1e-12),
      x / sqrt(x * x + 1e-20),
      x / (abs(x) + engine.tensor({200}, Floats(200, 1e-12F))),
      layer_norm(x, {.epsilon = 1e-12F}),
  };
  const Tensor zero = engine.tensor({3, 200}, Floats(600, 0));
  // Unfused, every step is stored, which takes float32 targets.
  const bool has_float32 = profile().limits.float32_targets;
  for (std::size_t i = 0; i < guarded.size(); ++i) {
    for (const bool fuse : {true, !has_float32}) {
      if (i == 5 && !has_float32) continue;  // Its epsilon is an input texture.
      INFO("expression " << i << (fuse ? ", fused" : ", unfused"));
      const Plan plan = engine.compile({x, epsilon}, {guarded[i]}, {.fuse = fuse});
      CHECK(std::ranges::count(plan.run({zero, 1e-12F})[0].read<float>(), 0.0F) == 600);
    }
  }
}

TEST_CASE("so does one that is an input, or in one channel of many", "[exact]") {
  SKIP_UNLESS(profile().limits.float32_targets, "no float32 targets");
  const Engine engine = shared_engine({.precision = Precision::Float16});
  const Shape shape{1, 256, 2, 2};
  const Tensor x = engine.input(shape);
  const Tensor epsilon = engine.input({1});
  const auto with_first = [&](const Shape& size, float first) {
    Floats values(size.elements(), 1);
    values[0] = first;
    return engine.tensor(size, values);
  };
  const std::vector<PlanOutput> guarded{
      x / (abs(x) + epsilon),
      x / maximum(l2_norm(x, {1}, {.keep_dims = true}), epsilon),
      x / with_first({256, 1, 1}, 1e-12F),
      x * with_first({256, 1, 1}, 1e6F),
      conv(x, with_first({4, 256, 1, 1}, 1e6F)),
      batch_norm(x, with_first({256}, 0) * 0, with_first({256}, 0), {.epsilon = 1e-12F}),
  };
  const Plan plan = engine.compile({x, epsilon}, guarded);
  for (const Tensor& result : plan.run({engine.tensor(shape, Floats(1024, 0)), engine.tensor({1}, {1e-12F})}))
    CHECK(result.read<float>() == Floats(result.shape().elements(), 0));
}

/// Of [channels, side, side] and [channels, channels, 3, 3], padded by 1. `scale` gets the sum of magnitudes.
double convolved(const Floats& x, const Floats& weights, int channels, int side, int element, double& scale) {
  const int output = element / side / side;
  double total = 0;
  scale = 0;
  for (int tap = 0; tap < channels * 9; ++tap) {
    const int row = element / side % side + tap / 3 % 3 - 1;
    const int column = element % side + tap % 3 - 1;
    if (row < 0 || row >= side || column < 0 || column >= side) continue;
    const double product =
        static_cast<double>(x[(tap / 9 * side + row) * side + column]) * weights[output * channels * 9 + tap];
    total += product;
    scale += std::abs(product);
  }
  return total;
}

TEST_CASE("in every variant of a convolution, a value reaches only the windows that hold it", "[exact]") {
  constexpr int channels = 8;
  constexpr int side = 40;
  const Engine engine = make_engine();
  std::mt19937 random(1);
  // Sixteenths, which half storage holds too.
  const auto draw = [&](int count, int steps, int offset) {
    Floats values(count);
    for (float& value : values) value = static_cast<float>(static_cast<int>(random() % steps) + offset) / 16;
    return values;
  };
  Floats x = draw(channels * side * side, 33, -16);
  Floats weights = draw(channels * channels * 9, 3, 1);
  const bool is_half = best_precision() == Precision::Float16;
  // One of each in every row of a block, and a pair whose sum overflows.
  for (int row = 0; row < 8; ++row) {
    float* const spot = &x[(8 + row) * side + 5 * row];
    spot[0] = is_half ? 6e4F : 1e8F;
    spot[std::ptrdiff_t{11} * side] = spot[std::ptrdiff_t{12} * side] = is_half ? -6e4F : -3.4e38F;
    spot[std::ptrdiff_t{22} * side] = row % 2 == 0 ? infinity : NAN;
  }
  const Tensor input = engine.input({1, channels, side, side});
  const Tensor y = conv(input, engine.tensor({channels, channels, 3, 3}, weights), {.padding = {1}});
  const unstable::PassInfo offered = unstable::passes(engine.compile({input}, {y})).back();
  for (const std::string& variant : offered.variants) {
    INFO(variant);
    unstable::force_variant(engine, "*", variant);
    const Plan plan = engine.compile({input}, {y});
    CHECK(unstable::passes(plan).back().variant == variant);
    const Floats got = plan.run({engine.tensor(input.shape(), x)})[0].read<float>();
    int wrong = 0;
    for (int element = 0; element < std::ssize(got); ++element) {
      double scale = 0;
      const double right = convolved(x, weights, channels, side, element, scale);
      const bool agrees = std::isfinite(right)
                              ? std::abs(got[element] - right) <= (is_half ? 1e-3 : 2e-6) * scale
                              : got[element] == right || (std::isnan(right) && std::isnan(got[element]));
      wrong += agrees ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

}  // namespace
}  // namespace tessera::testing
