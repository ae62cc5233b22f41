// The kernels whose work groups cooperate: tiled products, attention, norms, sorts and transforms. A result
// that is wanted lies in 2x2 texels, and one that is read again in fours along an axis, so cases come in both
// kinds.

#include <algorithm>

#include <tessera/unstable/inspect.hpp>
#include <tessera/unstable/numerics.hpp>

#include "tests/ops/cases.hpp"
#include "tests/ops/reference/layers.hpp"
#include "tests/ops/reference/signal.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

Input small(const Shape& shape) { return floats(shape, -1, 1); }

bool has_work_groups() {
  const DeviceInfo& device = shared_engine().device();
  return device.limits.compute && device.device_class == DeviceClass::Discrete;
}

/// Each case must offer a variant of the family.
void check_family(const std::string& family, const std::vector<Case>& cases) {
  for (const Case& test : cases) {
    const std::set<std::string> tried = check_variants({test}, family);
    CAPTURE(test.expression.text);
    CHECK_FALSE(tried.empty());
  }
}

TEST_CASE("products in tiles", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family(
      "tiles-",
      {
          {OP(flip(matmul(a, b) + c, {0})), Summed, {small({3, 7, 1, 131}), small({131, 45}), small({45})}},
          {OP(matmul(a, b)), Summed, {small({2, 1, 15, 9}), small({3, 9, 13})}},
          {OP(matmul(a, b, {true, true})), Summed, {small({517, 14}), small({18, 517})}},
          // Large enough to be the first choice, and so to read through the moves.
          {OP(transpose(matmul(reshape(transpose(a, {1, 0, 2}), {190, 132}), b))),
           Summed,
           {small({3, 190, 44}), small({132, 124})}},
          {OP(greater(matmul(a, b), 0.5)), Exact, {integers({13, 20}), {Float32, {20, 13}, 2, 2}}},
      });
}

TEST_CASE("convolutions in tiles", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family(
      "tiles-",
      {
          {OP(flip(relu(conv(a, b,
                             {.bias = c, .stride = {2, 1}, .padding = {{0, 1}, {2, 1}}, .dilation = {1, 2}})),
                   {0})),
           Summed,
           {small({3, 7, 12, 9}), small({21, 7, 2, 3}), small({21})}},
          {OP(conv(a, b, {.padding = {{1, 1}}, .channels_last = true})),
           Summed,
           {small({2, 5, 7, 9}), small({14, 9, 3, 3})}},
          {OP(conv(a, b, {.padding = {{2, 2}}})), Summed, {small({2, 40, 19}), small({12, 40, 5})}},
          {OP(conv(a, b)), Summed, {small({1, 2, 4, 5, 6}), small({13, 2, 2, 2, 3})}},
      });
}

TEST_CASE("Winograd's tiles are exact on integers, and keep a huge value to its windows", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family("winograd-tiles",
               {
                   {OP(flip(conv(cast(a, Float32), b, {.bias = c, .padding = {{1, 1}}}), {1})),
                    Exact,
                    {integers({2, 21, 7, 9}), integers({14, 21, 3, 3}, -3, 3), integers({14})}},
                   {OP(conv(where(greater(a, 0.98), inf, a), b)),
                    Summed,
                    {small({1, 3, 13, 10}), small({12, 3, 3, 3})}},
               });
}

TEST_CASE("a transposed convolution that only spreads pixels apart", "[groups]") {
  check_cases({
      {OP(conv_transpose(a, b, {.bias = c, .stride = {2}})),
       Summed,
       {small({2, 5, 3, 7}), small({5, 3, 2, 2}), small({3})}},
      {OP(conv_transpose(a, b, {.stride = {3}, .channels_last = true})),
       Summed,
       {small({1, 3, 4, 5}), small({5, 2, 3, 3})}},
  });
}

TEST_CASE("attention in one pass", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  const Input queries = small({2, 37, 6});
  const Input keys = small({2, 70, 6});
  check_family("attention-",
               {
                   {OP(flip(attention(a, b, c, {.scale = 3}), {0})),
                    Summed,
                    {small({4, 9, 7}), small({2, 75, 7}), small({2, 75, 41})}},
                   {OP(attention(a, b, c, {.causal = true, .past = -3})), Summed, {queries, keys, keys}},
                   {OP(attention(a, b, c,
                                 {.mask = greater(d, 0),
                                  .bias = where(less(e, -0.5), -inf, e),
                                  .causal = true,
                                  .past = 33,
                                  .softcap = 2})),
                    Summed,
                    {queries, keys, keys, small({2, 37, 1}), small({37, 70})}},
                   // An infinite score spoils its query, and no other.
                   {OP(attention(a, b, c, {.bias = where(greater(d, 0.98), inf, d)})),
                    Summed,
                    {queries, keys, keys, small({37, 70})}},
               });
}

TEST_CASE("norms in one pass", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family(
      "one-pass",
      {
          {OP(layer_norm(a, {.scale = b, .bias = c})),
           Summed,
           {floats({3, 5, 771}), small({771}), small({771})}},
          {OP(flip(layer_norm(a), {0})), Summed, {floats({67, 13})}},
          {OP(flip(layer_norm(a, {.axes = {0, 2}}), {0})), Summed, {floats({3, 5, 7})}},
          {OP(flip(rms_norm(a), {0})), Summed, {floats({2, 9001})}},
          {OP(flip(instance_norm(a, {.scale = b}), {0})), Summed, {floats({2, 7, 47, 51}), small({7})}},
          {OP(group_norm(a, 3, {.bias = b})), Summed, {floats({2, 18, 5, 7}), small({18})}},
          {OP(group_norm(a, 2, {.channels_last = true})), Summed, {floats({1, 5, 7, 16})}},
      });
}

TEST_CASE("sorts in work groups are stable, and put NaN last", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family(
      "one-pass",
      {
          {OP(top_k(a, 77).indices), Exact, {integers({5, 77})}},
          {OP(flip(top_k(a, 8, {.axis = 0, .largest = false}).indices, {1})), Exact, {integers({8, 67})}},
          {OP(top_k(where(greater(a, 2), not_a_number, a), 250, {.largest = false}).indices),
           Exact,
           {floats({257})}},
          {OP(top_k(a, 7, {.axis = 1}).indices), Exact, {integers({2, 8195, 3}, 0, 999)}},
          {OP(top_k(a, 4100).values), Exact, {typed(Int64, {4100})}, true},
      });
}

TEST_CASE("long runs are merged by work groups", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family("one-pass",
               {
                   {OP(top_k(a, 20483).indices), Exact, {integers({20483}, 0, 99)}},
                   {OP(top_k(a, 2048, {.axis = 0}).indices), Exact, {integers({16389, 3}, 0, 9999)}},
                   {OP(top_k(a, 5001, {.largest = false}).values), Exact, {floats({3, 8190})}},
               });
}

TEST_CASE("merges that go on from one search", "[groups]") {
  SKIP_UNLESS(shared_engine().device().limits.compute, "needs compute shaders");
  // Without work groups, every length of run is a shader of its own.
  const std::int64_t length = has_work_groups() ? 12301 : 37;
  check_family("serial", {{OP(top_k(a, 32, {.axis = 0}).indices), Exact, {integers({length, 3}, 0, 99)}}});
}

TEST_CASE("transforms in one pass", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family("one-pass",
               {
                   {OP(fft(a, {.axes = {0, 1}})), Summed, {typed(Complex64, {35, 128})}},
                   {OP(ifft(a, {.axes = {0}, .lengths = {2048}})), Summed, {typed(Complex64, {2001, 3})}},
                   {OP(rfft(a, {.lengths = {2 * 3 * 13}})), Summed, {floats({9, 80})}},
                   {OP(flip(irfft(a, {.axes = {1}}), {0})), Summed, {typed(Complex64, {2, 201, 3})}},
               });
}

TEST_CASE("transforms in two passes", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  check_family("one-pass",
               {
                   {OP(ifft(a, {.axes = {0}, .lengths = {5120}})), Summed, {typed(Complex64, {301, 3})}},
                   {OP(rfft(a, {.lengths = {4 * 13 * 99}})), Summed, {floats({3, 200})}},
                   {OP(irfft(a, {.lengths = {65 * 75}})), Summed, {typed(Complex64, {2438})}},
               });
}

TEST_CASE("a transformer's layer takes seven passes", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  const Engine engine = shared_engine();
  const auto linear = [&](const Tensor& x, std::int64_t outputs) {
    return matmul(x, filled(engine, {x.shape()[-1], outputs}, 0.01)) + filled(engine, {outputs}, 1);
  };
  const Tensor x = engine.input({197, 128});
  const std::vector<Tensor> parts =
      split_evenly(transpose(reshape(linear(layer_norm(x), 384), {197, 6, 64}), {1, 0, 2}), 3, 0);
  const Tensor weights = softmax(matmul(parts[0], transpose(parts[1], {0, 2, 1})) / 8);
  const Tensor y = x + linear(reshape(transpose(matmul(weights, parts[2]), {1, 0, 2}), {197, 128}), 128);
  const Tensor z = y + linear(gelu(linear(layer_norm(y), 512)), 128);
  CHECK(std::ssize(unstable::passes(engine.compile({x}, {z}, {.deferred = true}))) == 7);
}

TEST_CASE("attention over the largest values stays finite", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  const Engine engine = shared_engine();
  const Tensor alike = filled(engine, {70, 8}, 0);
  for (const double value : values_of(attention(alike, alike, filled(engine, {70, 8}, 1e38))))
    CHECK(value == Approx(1e38));
}

TEST_CASE("half arithmetic is near, and only where it is asked for", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  std::mt19937 random(1);
  const reference::Tensor a = random_values(random, {64, 2048}, Float32, 0, 1, false);
  const reference::Tensor b = random_values(random, {2048, 32}, Float32, 0, 1, false);
  const Engine engine = shared_engine();
  const Tensor x = engine.tensor(to_array(a));
  const Tensor y = engine.tensor(to_array(b));
  Tensor in_halves;
  {
    const unstable::NumericsScope scope(engine, {.arithmetic = Precision::Float16});
    in_halves = matmul(x, y);
  }
  const reference::Tensor want = reference::matmul(a, b);
  CHECK(difference(matmul(x, y).read_array(), want, {.relative = 1e-5}).empty());
  CHECK_FALSE(difference(in_halves.read_array(), want, {.relative = 1e-5}).empty());
  // The whole sum in halves would be off by a tenth.
  CHECK(difference(in_halves.read_array(), want, {.relative = 2e-3}).empty());
}

TEST_CASE("a long sum in half arithmetic can pass the range of halves", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  const Engine engine = shared_engine();
  const unstable::NumericsScope scope(engine, {.arithmetic = Precision::Float16});
  const Tensor product = matmul(filled(engine, {32, 4096}, 16), filled(engine, {4096, 32}, 16));
  CHECK(values_of(product) == Values(product.shape().elements(), 16 * 16 * 4096));
}

TEST_CASE("half arithmetic takes operands that the same pass computes", "[groups]") {
  SKIP_UNLESS(has_work_groups(), "the device class has no such kernels");
  std::mt19937 random(1);
  const reference::Tensor a = random_values(random, {1, 300, 96}, Float32, -1, 1, false);
  const reference::Tensor b = random_values(random, {96, 128}, Float32, -1, 1, false);
  const Engine engine = shared_engine();
  const Tensor x = engine.tensor(to_array(a));
  const Tensor y = engine.tensor(to_array(b));
  const unstable::NumericsScope scope(engine, {.arithmetic = Precision::Float16});
  const Tolerance halves{.absolute = 2e-2, .relative = 5e-3};
  CHECK(difference(matmul(x * x, y).read_array(), reference::matmul(a * a, b), halves).empty());
  CHECK(difference(attention(x * x, x, x).read_array(), reference::attention(a * a, a, a), halves).empty());
}

}  // namespace
}  // namespace tessera::testing
