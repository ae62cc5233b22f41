// What a device's class and budget ask of its plans, with no context.

#include <algorithm>
#include <limits>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "engine/plan/slices.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

Plan deferred(const std::vector<Tensor>& inputs, const std::vector<PlanOutput>& outputs) {
  return inputs[0].engine().compile(inputs, outputs, {.deferred = true});
}

const CustomKernel& four_ways() {
  static const CustomKernel kernel(
      {.name = "four",
       .inputs = {{"x"}},
       .outputs = {{"a"}, {"b"}, {"c"}, {"d"}},
       .source = "void main() { a = x_near(1); b = -x; c = 2.0 * x; d = x * x; }"});
  return kernel;
}

TEST_CASE("slices cover their grid once, and keep to the budget") {
  using detail::Slices;
  const Slices::Triple grid =
      GENERATE(Slices::Triple{7, 5, 3}, Slices::Triple{40, 1, 1}, Slices::Triple{1, 1, 9});
  const double budget = GENERATE(1.0, 30.0, 70.0, 150.0, 700.0, std::numeric_limits<double>::infinity());
  const bool is_deep = GENERATE(false, true);
  constexpr double cell_work = 10;
  const Slices slices(grid, cell_work, budget, is_deep);
  std::vector<int> visits(grid[0] * grid[1] * grid[2]);
  for (std::int64_t index = 0; index < slices.count(); ++index) {
    const auto [first, size] = slices[index];
    CHECK(slices.work(slices[index]) <= std::max(budget, cell_work));
    CHECK((is_deep || size[2] == 1));
    for (std::int64_t cell = 0; cell < size[0] * size[1] * size[2]; ++cell) {
      const Slices::Triple at{first[0] + cell % size[0], first[1] + cell / size[0] % size[1],
                              first[2] + cell / size[0] / size[1]};
      ++visits.at((at[2] * grid[1] + at[1]) * grid[0] + at[0]);
    }
  }
  CHECK(visits == std::vector(visits.size(), 1));
}

TEST_CASE("heavy work of every kind keeps to a tiled GPU's rules") {
  const CustomKernel orbit({.name = "orbit",
                            .inputs = {{"x"}},
                            .outputs = {{"y"}},
                            .source = "void main() { while (y < x) y = y * y + 0.3; }",
                            .max_steps = 5000});
  for (const auto& [engine, description, has_shared_memory] : tiled_gpus()) {
    INFO(description);
    const Tensor x = engine.input({1, 3, 2160, 3840});
    const Tensor square = engine.input({4096, 4096});
    for (const Tensor& y :
         {matmul(square, square), gaussian_blur(x, 40), orbit({x})[0], max_pool(x, {101}, {.stride = {1}})}) {
      const Plan plan = deferred({x, square}, {y});
      CHECK(broken_tiled_rules(plan, has_shared_memory).empty());
      CHECK(std::ranges::max(unstable::passes(plan), {}, &unstable::PassInfo::slices).slices > 1);
    }
    const std::vector<Tensor> four = four_ways()({square});
    for (const Tensor& y : {softmax(square), sum(square), layer_norm(square), top_k(square, 5).values,
                            transpose(x, {0, 2, 3, 1}), concat(four)})
      CHECK(broken_tiled_rules(deferred({x, square}, {y}), has_shared_memory).empty());
  }
}

TEST_CASE("a discrete GPU's plans do break those rules") {
  const Engine engine = unstable::engine_without_context({.vendor = "NVIDIA", .limits = generous_limits});
  const Tensor x = engine.input({4096, 4096});
  const std::string broken = broken_tiled_rules(deferred({x}, {matmul(x, x)}), false);
  for (const char* rule : {"2 GFLOP", "64 invocations", "shared memory"})
    CHECK_THAT(broken, Catch::Contains(rule));
}

TEST_CASE("a tiled GPU uses shared memory where that is real") {
  for (const auto& [engine, description, has_shared_memory] : tiled_gpus()) {
    if (!engine.device().limits.compute) continue;
    INFO(description);
    const Tensor x = engine.input({8, 4096});
    CHECK(broken_tiled_rules(deferred({x}, {sum(x, {1})}), false).empty() == !has_shared_memory);
  }
}

TEST_CASE("the targets of one draw have one size, on any device") {
  const Engine engine = unstable::engine_without_context({.vendor = "Intel", .limits = generous_limits},
                                                         {.stage = Stage::Fragment});
  const Tensor x = engine.input({256, 256});
  // The large temporary's texture is free by the time that the small ones need theirs.
  const Tensor small = matmul(matmul(matmul(x, x), slice(x, 1, {0, 32})), slice(x, {{0, 32}, {0, 32}}));
  const std::vector<unstable::PassInfo> passes =
      unstable::passes(deferred({x}, {concat(four_ways()({small}))}));
  const auto four = std::ranges::find(passes, "four", &unstable::PassInfo::name);
  REQUIRE(four != passes.end());
  CHECK(four->output_textures == std::vector(4, four->outputs[0].size));
}

TEST_CASE("a host's budget replaces that of the class") {
  const auto slices_under = [](std::optional<double> budget) {
    const Engine engine = unstable::engine_without_context({.vendor = "Intel", .limits = generous_limits},
                                                           {.pass_budget = budget});
    const Tensor x = engine.input({2048, 2048});
    const Plan plan = deferred({x}, {matmul(x, x)});
    CHECK(plan.work() == 2.0 * 2048 * 2048 * 2048);
    return unstable::passes(plan).back().slices;
  };
  CHECK(slices_under(std::nullopt) == 2);
  CHECK(slices_under(1e12) == 1);
  CHECK(slices_under(1e9) >= 18);
}

TEST_CASE("sizes past 4 GiB are counted in full") {
  const Engine engine = unstable::engine_without_context({.vendor = "Intel", .limits = generous_limits});
  const Tensor x = engine.input({32768, 32768});
  CHECK(unstable::memory(deferred({x}, {x + 1})).working_bytes == std::uint64_t{8} << 30);
}

}  // namespace
}  // namespace tessera::testing
