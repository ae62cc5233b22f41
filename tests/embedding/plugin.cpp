#include <tessera/engine.hpp>
#include <tessera/ops/elementwise.hpp>

extern "C" TESSERA_API float add_one(tessera::HostContext::Function (*load_gl)(const char*), float value) {
  const auto engine = tessera::Engine::attach({.load_gl = load_gl}, {.host_threshold = 0});
  return (engine.tensor({1}, {value}) + 1).read<float>()[0];
}
