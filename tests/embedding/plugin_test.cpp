#include <dlfcn.h>

#include "tests/embedding/spied_engine.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

TEST_CASE("a plugin is loaded and unloaded a hundred times", "[once]") {
  const Host host;
  const Spy spy;
  for (const char* path : {SHARED_PLUGIN, STATIC_PLUGIN}) {
    INFO(path);
    for (int cycle = 0; cycle < 100; ++cycle) {
      void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
      REQUIRE(plugin != nullptr);
      const auto add_one = reinterpret_cast<float (*)(HostContext::Function (*)(const char*), float)>(
          dlsym(plugin, "add_one"));
      const auto value = static_cast<float>(cycle);
      REQUIRE(add_one([](const char* name) { return Spy::load(Host::load, name); }, value) == value + 1);
      dlclose(plugin);
      REQUIRE(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr);
    }
  }
  CHECK(dlopen("libtessera.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr);
  CHECK(spy.links == 200);
  CHECK(spy.live_objects.empty());
}

}  // namespace
}  // namespace tessera::testing
