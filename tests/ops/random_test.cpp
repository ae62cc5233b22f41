#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/ops/cases.hpp"
#include "tests/ops/reference/signal.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

constexpr std::int64_t draws = 1 << 16;

/// Pearson's statistic for pairs that should fill the unit square evenly, in standard deviations from its
/// mean. It sees both an uneven distribution and any dependence at the scale of its cells.
double unevenness(const Values& a, const Values& b) {
  constexpr int side = 16;
  Values cells(side * side);
  for (std::size_t i = 0; i < a.size(); ++i)
    ++cells.at(static_cast<int>(a[i] * side) * side + static_cast<int>(b[i] * side));
  const double expected = static_cast<double>(a.size()) / (side * side);
  double sum = 0;
  for (const double count : cells) sum += (count - expected) * (count - expected) / expected;
  constexpr double freedom = side * side - 1;
  return std::abs(sum - freedom) / std::sqrt(2 * freedom);
}

/// Uniform if they are standard normal.
Values percentiles(Values values) {
  for (double& value : values) value = std::erfc(-value / std::numbers::sqrt2) / 2;
  return values;
}

TEST_CASE("the reference's Threefry gives the published answers", "[random]") {
  CHECK(reference::threefry(0, 0) == 0x99ba4efe6b200159);
  CHECK(reference::threefry(0x0370734413198a2e, 0x85a308d3243f6a88) == 0x483df7a0c4923a9c);
}

TEST_CASE("noise is the same on every device and on the host", "[random][quick]") {
  const RandomOptions options{.seed = -0x123456789abcdef, .stream = 0x7edcba9876543210};
  const auto check = [&](const Engine& engine, bool is_half) {
    reference::Tensor uniform = reference::uniform_noise({3, 25, 37}, -0x123456789abcdef, options.stream);
    for (double& value : uniform.values) value = is_half ? std::min(value, 1 - 0x1p-11) : value;
    const double rounding = best_precision() == Precision::Float16 ? 0x1p-11 : 0;
    CHECK(difference(random_uniform(engine, {3, 25, 37}, options).read_array(), uniform,
                     {0x1p-14 * rounding, rounding})
              .empty());
    CHECK(difference(random_normal(engine, {3, 25, 37}, options).read_array(),
                     reference::normal_noise({3, 25, 37}, -0x123456789abcdef, options.stream),
                     {5e-6, rounding})
              .empty());
  };
  for (const Configuration& configuration : all_configurations()) {
    INFO(configuration);
    check(shared_engine(configuration), configuration.precision == Precision::Float16);
  }
  EngineOptions on_host = engine_options();
  on_host.host_threshold = max_elements;
  check(make_engine(on_host), best_precision() == Precision::Float16);
}

TEST_CASE("noise has its distribution, whatever its neighbours and other seeds and streams hold",
          "[random]") {
  const Engine engine = shared_engine();
  const bool is_normal = GENERATE(false, true);
  const auto draw = [&](const RandomOptions& options, bool normal) {
    return normal ? percentiles(values_of(random_normal(engine, {draws}, options)))
                  : values_of(random_uniform(engine, {draws}, options));
  };
  const Values first = draw({}, is_normal);
  CAPTURE(is_normal);
  for (const std::int64_t other : {std::int64_t{1}, std::int64_t{-1}, std::int64_t{1} << 32}) {
    CAPTURE(other);
    CHECK(unevenness(first, draw({.seed = other}, is_normal)) < 4);
    CHECK(unevenness(first, draw({.stream = other}, is_normal)) < 4);
    CHECK(unevenness(draw({.seed = other}, is_normal), draw({.stream = other}, is_normal)) < 4);
  }
  CHECK(unevenness(first, draw({}, !is_normal)) < 4);
  for (const int lag : {1, 2, 256}) {
    CAPTURE(lag);
    Values shifted = first;
    std::ranges::rotate(shifted, shifted.begin() + lag);
    CHECK(unevenness(first, shifted) < 4);
  }
  CHECK(unevenness(first, first) > 100);
}

TEST_CASE("uniform noise is not rounded to 1 at float16 precision", "[random]") {
  const Engine engine = shared_engine({.precision = Precision::Float16});
  REQUIRE(std::ranges::max(reference::uniform_noise({draws}, 0, 0).values) > 1 - 0x1p-12);
  CHECK(std::ranges::max(values_of(cast(random_uniform(engine, {draws}), DType::Float16))) == 1 - 0x1p-11);
}

TEST_CASE("a seed may be a plan's input, and its value makes no new program", "[random]") {
  const Engine engine = make_engine(Configuration{});
  const Values expected = values_of(random_uniform(engine, {5, 3}, {.seed = -7}).eval());
  const std::int64_t programs = engine.statistics().programs_compiled;
  CHECK(values_of(random_uniform(engine, {5, 3}, {.seed = 8, .stream = 9}).eval()) != expected);
  CHECK(engine.statistics().programs_compiled == programs);

  for (const DType dtype : {DType::Int32, DType::Int64}) {
    const Tensor seed = engine.input({1}, dtype);
    const Plan plan = engine.compile({seed}, {random_uniform(engine, {5, 3}, {.seed = seed})});
    CHECK(values_of(plan.run({full(engine, {1}, -7, dtype)}).at(0)) == expected);
    CHECK(values_of(plan.run({full(engine, {1}, 7, dtype)}).at(0)) != expected);
  }
}

TEST_CASE("noise refuses bad seeds and shapes", "[random]") {
  const Engine engine = shared_engine();
  CHECK_ERROR(random_uniform(engine, {2}, {.seed = 1.5}), InvalidArgument, "random_uniform", "1.5");
  CHECK_ERROR(random_normal(engine, {2}, {.seed = engine.input({})}), InvalidArgument, "random_normal",
              "float32");
  CHECK_ERROR(random_normal(engine, {2}, {.seed = engine.input({2}, DType::Int32)}), InvalidArgument, "[2]");
  CHECK_ERROR(random_uniform(engine, {1 << 16, 1 << 16}), LimitExceeded, "random_uniform");
  CHECK(random_uniform(engine, {0, 3}).shape() == Shape{0, 3});
}

}  // namespace
}  // namespace tessera::testing
