// Runs 1,000 steps of a reaction-diffusion kernel as one plan with state, and saves the pattern.
//
//   gray_scott tools/examples/gray_scott.glsl pattern.png

#include <fstream>
#include <iostream>
#include <random>

#include <tessera/io.hpp>
#include <tessera/ops.hpp>

namespace {

constexpr int side = 256;
constexpr int steps = 1000;

/// 1 in a few scattered squares, and 0 elsewhere.
tessera::Tensor seeds(const tessera::Engine& engine) {
  constexpr int cells = 32;
  std::mt19937 random(1);
  std::vector<float> coarse(cells * cells);
  for (float& cell : coarse) cell = random() % 30 == 0 ? 1 : 0;
  return resize(engine.tensor({cells, cells}, coarse),
                {.sizes = {side, side}, .interpolation = tessera::Interpolation::Nearest});
}

tessera::Array simulate(const tessera::CustomKernel& step) {
  const auto engine = tessera::Engine::headless();
  const tessera::Tensor seeded = seeds(engine);
  const tessera::Tensor u = engine.state(1 - 0.5F * seeded);
  const tessera::Tensor v = engine.state(0.25F * seeded);
  const std::vector<tessera::Tensor> next = step({u, v});
  const tessera::Plan plan = engine.compile({}, {}, {.updates = {{u, next[0]}, {v, next[1]}}});

  const auto passes = engine.statistics().passes;
  plan.run({}, {}, steps);
  std::cout << steps << " steps in " << engine.statistics().passes - passes << " passes\n";
  return to_image(2.5F * plan.state(v)).read_array();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: gray_scott KERNEL.glsl OUT.png\n";
    return 2;
  }
  std::ifstream file(argv[1]);
  if (!file) throw std::runtime_error(std::string("cannot read ") + argv[1]);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  tessera::io::write_image(argv[2], {simulate(tessera::CustomKernel::parse(text, argv[1]))});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
