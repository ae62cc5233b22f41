// Times planning alone, for a network of skip connections whose tensors are all live at once.
// usage: bench-planning NODES...

#include <fmt/core.h>

#include <chrono>
#include <exception>
#include <string>
#include <vector>

#include <tessera/ops.hpp>

namespace {

using namespace tessera;

double seconds_to_plan(const Engine& engine, int nodes) {
  const auto start = std::chrono::steady_clock::now();
  const Tensor x = engine.input({16, 16});
  const Tensor weights = engine.input({16, 16});
  std::vector<Tensor> skipped{x};
  while (2 * std::ssize(skipped) < nodes) skipped.push_back(matmul(skipped.back(), weights));
  Tensor y = skipped.back();
  for (; !skipped.empty(); skipped.pop_back()) y = matmul(y, skipped.back());
  const Plan plan = engine.compile({x, weights}, {y}, {.deferred = true});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) try {
  const Engine engine = Engine::headless();
  for (int i = 1; i < argc; ++i)
    fmt::print("{} nodes: {:.3f} s\n", argv[i], seconds_to_plan(engine, std::stoi(argv[i])));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
