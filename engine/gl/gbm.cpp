#include "engine/gl/gbm.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "engine/gl/library.hpp"

namespace tessera::gl {
namespace {

std::vector<void*> open_gbm_devices() {
  constexpr int most_nodes = 8;
  constexpr int first_render_node = 128;
  std::vector<void*> devices;
  const auto create = Library::load({"libgbm.so.1", "libgbm.so"}).find<void* (*)(int)>("gbm_create_device");
  // Old kernels have no render nodes.
  for (int node = 0; node < 2 * most_nodes && create != nullptr; ++node) {
    const std::string path = node < most_nodes ? fmt::format("/dev/dri/renderD{}", first_render_node + node)
                                               : fmt::format("/dev/dri/card{}", node - most_nodes);
    if (node == most_nodes && !devices.empty()) break;
    std::FILE* file = std::fopen(path.c_str(), "r+e");
    if (file == nullptr) continue;
    if (void* device = create(fileno(file))) {
      devices.push_back(device);
    } else {
      std::fclose(file);
    }
  }
  return devices;
}

}  // namespace

const std::vector<void*>& gbm_devices() {
  static const std::vector<void*> devices = open_gbm_devices();
  return devices;
}

}  // namespace tessera::gl
