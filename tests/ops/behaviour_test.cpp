// Inputs that other texture engines got wrong, with their right answers written out.

#include <cmath>
#include <limits>

#include <tessera/ops.hpp>

#include "tests/ops/compare.hpp"
#include "tests/ops/reference/ops.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

Values computed(const Tensor& tensor) { return read_computed(tensor).values<double>(); }

/// The rest of the test case runs once for each of the rotated configurations.
Configuration rotated(std::string_view name) {
  return GENERATE_COPY(from_range(rotated_configurations(name)));
}

Engine engine_with_texture_limit(const Configuration& configuration, int size) {
  EngineOptions options = engine_options(configuration);
  options.limits.texture_size = size;
  return make_engine(options);
}

TEST_CASE("transpose by example", "[quick]") {
  const Engine engine = shared_engine(rotated("transpose"));
  const Tensor x = counting(engine, {2, 3});
  CHECK(computed(transpose(x)) == Values{0, 3, 1, 4, 2, 5});
  CHECK(computed(transpose(x, {-1, -2})) == Values{0, 3, 1, 4, 2, 5});
  CHECK_ERROR(transpose(x, {0, 0}), InvalidArgument, "transpose", "0, 0");
  CHECK_ERROR(transpose(x, {0, 1, 2}), InvalidArgument, "transpose", "0, 1, 2");

  // The two shapes lie on either side of the usual host threshold.
  EngineOptions usual = engine_options();
  usual.host_threshold = EngineOptions().host_threshold;
  for (const Engine& either : {engine, make_engine(usual)}) {
    for (const Shape& shape : {Shape{1, 127}, Shape{2, 64}}) {
      const std::vector<std::int32_t> values(shape.elements(), 16777217);
      CHECK(transpose(either.tensor(shape, values)).read<std::int32_t>() == values);
    }
  }
}

TEST_CASE("tile by example", "[quick]") {
  const Engine engine = shared_engine(rotated("tile"));
  for (const int size : {41, 47, 55, 61, 97}) CHECK(computed(tile(counting(engine, {size}), {2}))[size] == 0);
  const Tensor x = engine.tensor({2}, {1.0F, 2.0F});
  CHECK(computed(tile(x, {2})) == Values{1, 2, 1, 2});
  CHECK(computed(tile(x, {3})) == Values{1, 2, 1, 2, 1, 2});
  CHECK(computed(tile(x, engine.tensor({1}, {2}))) == Values{1, 2, 1, 2});
  CHECK(computed(tile(x, engine.tensor({1}, {std::int64_t{1}}) + 1)) == Values{1, 2, 1, 2});
  CHECK(computed(tile(reshape(x, {1, 1, 1, 1, 1, 2}), {1, 1, 1, 1, 1, 2})) == Values{1, 2, 1, 2});
  CHECK(tile(x, {0}).read_array().shape == Shape{0});
  CHECK_ERROR(tile(x, {-1}), InvalidArgument, "tile", "-1");
  CHECK_ERROR(tile(x, {2, 2}), InvalidArgument, "tile", "2 entries", "rank 1");
  CHECK_ERROR(tile(x, engine.tensor({1}, {2.0F})), InvalidArgument, "tile", "float32");
  CHECK_ERROR(tile(x, {INT64_MAX}), LimitExceeded);
}

TEST_CASE("one number of padding is for both ends") {
  const Tensor x = shared_engine().input({1, 1, 4, 4});
  const Tensor w = shared_engine().input({1, 1, 3, 3});
  CHECK(conv(x, w, {.padding = {1}}).shape() == Shape{1, 1, 4, 4});
  CHECK(conv(x, w, {.padding = {{1}}}).shape() == Shape{1, 1, 4, 4});
  CHECK(conv(x, w, {.padding = {1, 2}}).shape() == Shape{1, 1, 4, 6});
  CHECK(conv(x, w, {.padding = {{1, 2}}}).shape() == Shape{1, 1, 5, 5});
  CHECK(conv(x, w, {.padding = {{0, 1}, 2}}).shape() == Shape{1, 1, 3, 6});
}

TEST_CASE("padding is never used as data", "[quick]") {
  const Engine engine = shared_engine(rotated("padding"));
  const Tensor ones = filled(engine, {3, 3}, 1);
  CHECK(computed(matmul(1 / ones, ones)) == Values(9, 3));
  CHECK(computed(matmul((1 / ones).eval(), ones)) == Values(9, 3));
  CHECK(computed(max(counting(engine, {3, 3}, -10))) == Values{-2});
}

TEST_CASE("nothing is left from an earlier run") {
  const Engine engine = shared_engine(rotated("earlier run"));
  for (int run = 0; run < 2; ++run) {
    CHECK(computed(conv(counting(engine, {1, 1, 3, 3}, 1), filled(engine, {1, 1, 1, 1}, 2))) ==
          sequence(9, 2, 2));
  }
}

TEST_CASE("tensors fold, and spill into layers", "[quick]") {
  const Configuration configuration = rotated("folding");
  const Engine narrow = engine_with_texture_limit(configuration, 16);
  const Tensor wide = counting(narrow, {2, 40}).eval();
  CHECK(values_of(reshape(wide, {40, 2})) == sequence(80));
  CHECK(computed(reshape(wide, {40, 2}) + 0) == sequence(80));

  const Engine engine = engine_with_texture_limit(configuration, 64);
  const Tensor many = filled(engine, {20000}, 1).eval();
  CHECK(many.texture_size().value().layers > 1);
  CHECK(computed(sum(many)) == Values{20000});
}

TEST_CASE("loops are not cut short") {
  SKIP_UNLESS(best_precision() == Precision::Float32, "no float32 targets");
  const Engine engine = shared_engine(GENERATE(from_range(precise_configurations())));
  CHECK(computed(sum(filled(engine, {100000}, 1))) == Values{100000});
  CHECK(computed(matmul(filled(engine, {2, 140000}, 1), filled(engine, {140000, 2}, 1))) ==
        Values(4, 140000));
}

TEST_CASE("an empty tensor is padded") {
  const Engine engine = shared_engine(rotated("empty"));
  const Tensor padded = pad(counting(engine, {0, 4}), {{1, 1}, {0, 0}});
  CHECK(padded.shape() == Shape{2, 4});
  CHECK(computed(padded) == Values(8));
}

TEST_CASE("an op takes more inputs than there are samplers") {
  EngineOptions options = engine_options(rotated("samplers"));
  options.limits.texture_units = 16;
  const Engine engine = make_engine(options);
  std::vector<Tensor> tensors;
  tensors.reserve(40);
  for (int i = 0; i < 40; ++i) tensors.push_back(counting(engine, {5}, 5 * i));
  CHECK(computed(concat(tensors)) == sequence(200));
  Tensor total = zeros(engine, {5});
  for (int i = 0; i < 40; ++i) total += filled(engine, {5}, i);
  CHECK(computed(total) == Values(5, 780));
}

TEST_CASE("float16 precision spares integers and partial results") {
  const Configuration rotation = rotated("float16");
  const Engine engine = shared_engine({rotation.layout, Precision::Float16, rotation.stage});
  const Tensor integers = engine.tensor({3, 3}, std::vector<std::int32_t>(9, 17378479));
  CHECK(computed(slice(integers, 1, {1, 2})) == Values(3, 17378479));
  std::vector<float> values(100);
  values[0] = 300;
  values[1] = -300;
  CHECK(computed(variance(engine.tensor({100}, values))) == Values{1800});

  // This variance is past the range of float16.
  const Tensor wide = engine.tensor({1, 1, 100}, values) * 100;
  for (const Tensor& y : {layer_norm(wide), rms_norm(wide), instance_norm(wide), group_norm(wide, 1)}) {
    CHECK(computed(y)[0] == Approx(std::sqrt(50)).epsilon(1e-3));
  }
}

TEST_CASE("NaN is not lost") {
  const Engine engine = shared_engine(rotated("NaN"));
  CHECK(computed(is_nan(engine.tensor({3}, {INFINITY, 0.5F, NAN}))) == Values{0, 0, 1});
  // A tensor of one element is a uniform, and a larger one is a texture.
  for (const Tensor& x : {filled(engine, {1}, NAN), filled(engine, {5}, NAN)}) {
    for (const Tensor& y : {relu(x), tanh(x), clip(x, 0, 1)}) CHECK(std::isnan(computed(y)[0]));
  }
}

TEST_CASE("maths that GLSL leaves undefined") {
  const Engine engine = shared_engine(rotated("undefined"));
  const Values powers =
      computed(pow(engine.tensor({3}, {-2.0F, -4.0F, 0.0F}), engine.tensor({3}, {3.0F, 1.5F, 0.0F})));
  CHECK(powers[0] == -8);
  CHECK(std::isnan(powers[1]));
  CHECK(powers[2] == 1);
  CHECK(computed(tanh(engine.tensor({2}, {50.0F, -50.0F}))) == Values{1, -1});
  CHECK(computed(mod(engine.tensor({1}, {-7}), 3)) == Values{2});
  CHECK(computed(mod(engine.tensor({1}, {-7.0F}), 3)) == Values{2});
}

TEST_CASE("what a driver's compiler simplifies wrongly") {
  const Engine engine = shared_engine(rotated("simplified"));
  const Tensor x = engine.tensor({2}, {1.0F, std::numeric_limits<float>::infinity()}).eval();
  const Values differences = computed(subtract(x, x));
  CHECK(differences[0] == 0);
  CHECK(std::isnan(differences[1]));
  const Tensor n = engine.tensor({3}, {0, 1, 2}).eval();
  const Tensor two = engine.tensor({}, {2});
  CHECK(computed(maximum(maximum(-two, -n), -(n * two))) == Values{0, -1, -2});
}

TEST_CASE("a fragment shader whose fetches cancel still draws") {
  // Small textures, so that the samplers differ in kind: `x` has layers.
  const Engine engine = engine_with_texture_limit({.stage = Stage::Fragment}, 16);
  const Tensor x = engine.input({6, 4, 7, 13});
  const Tensor y = conv(x, filled(engine, {4, 1, 2, 2}, 1), {.padding = {{1, 1}}, .groups = 4});
  Plan plan = engine.compile({x}, {(filled(engine, {1, 14}, 3) - y) + y});
  CHECK(values_of(plan.run({filled(engine, x.shape(), 2)}).front()) == Values(y.shape().elements(), 3));
}

}  // namespace
}  // namespace tessera::testing
