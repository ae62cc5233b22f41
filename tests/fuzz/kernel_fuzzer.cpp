// The text of a --kernel, applied to pictures. Builds the graph and runs nothing.

#include <cstdint>

#include <tessera/engine.hpp>
#include <tessera/ops/kernel.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tessera;
  static const Engine engine = Engine::headless();
  try {
    const CustomKernel kernel = CustomKernel::parse({reinterpret_cast<const char*>(data), size});
    static_cast<void>(kernel(std::vector(kernel.definition().inputs.size(), engine.input({6, 8, 3}))));
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
