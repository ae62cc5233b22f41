// The smallest program: no window, and one pass on the GPU.

#include <iostream>

#include <tessera/engine.hpp>
#include <tessera/ops.hpp>

int main() try {
  // By default, tensors as small as these would stay on the CPU.
  const auto engine = tessera::Engine::headless({.host_threshold = 0});
  const auto x = engine.tensor({2, 3}, {1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F});
  for (const float value : (transpose(x) * 10).read<float>()) std::cout << value << ' ';
  std::cout << "on " << engine.device().renderer << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
