// A pass that runs in slices gives the bits that it gives whole.

#include <algorithm>
#include <functional>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

struct Sliceable {
  Shape shape;
  std::function<Tensor(const Tensor&)> compute;
  std::vector<std::string> variants;
  int texture_size = Limits::uncapped;
};

void check_slices(const Sliceable& work) {
  std::vector<float> values(work.shape.elements());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * 7919 % 61) / 32 - 1;
  EngineOptions options = engine_options();
  options.limits.texture_size = std::min(options.limits.texture_size, work.texture_size);
  for (const std::string& variant : work.variants) {
    INFO(variant);
    std::vector<Array> results;
    for (const double budget : {1e12, 1e6}) {
      options.pass_budget = budget;
      const Engine engine = make_engine(options);
      unstable::force_variant(engine, "*", variant);
      const Tensor x = engine.input(work.shape);
      const Plan plan = engine.compile({x}, {work.compute(x)});
      const unstable::PassInfo heaviest =
          std::ranges::max(unstable::passes(plan), {}, &unstable::PassInfo::work);
      if (budget == 1e6) CHECK(heaviest.slices > 2);
      results.push_back(plan.run({engine.tensor(work.shape, values)})[0].read_array());
    }
    CHECK((results[0].bytes == results[1].bytes));
  }
}

TEST_CASE("products in slices") {
  const auto square = [](const Tensor& x) { return matmul(x, x); };
  check_slices({{150, 150}, square, {"fragment", "compute", "registers-4x4", "tiles-4x4", "targets"}});
  check_slices({{150, 150}, square, {"fragment", "compute"}, 32});
}

TEST_CASE("a single row in slices") {
  const auto blur = [](const Tensor& x) { return gaussian_blur(x, 250); };
  check_slices({{1, 1900}, blur, {"fragment", "compute"}});
}

TEST_CASE("more outputs than one draw can write") {
  EngineOptions options = engine_options({.stage = Stage::Fragment});
  options.device_class = DeviceClass::Tiled;
  const Engine engine = make_engine(options);
  const CustomKernel kernel(
      {.name = "four",
       .inputs = {{"x"}},
       .outputs = {{"a", DType::Int32}, {"b", DType::Int32}, {"c", DType::Int32}, {"d"}},
       .source = "void main() { a = int(x_near(1)); b = 7; c = -int(x); d = x * x; }"});
  const std::vector<Tensor> results = kernel({engine.tensor({2}, {2.0F, 3.0F})});
  CHECK(count_passes(engine, [&] { engine.eval(results); }) == 2);
  CHECK(concat(results).read<float>() == std::vector<float>{3, 3, 7, 7, -2, -3, 4, 9});
}

}  // namespace
}  // namespace tessera::testing
