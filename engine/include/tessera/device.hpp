#pragma once

// Descriptions of devices. They are plain values, for any thread, and keep nothing alive.

#include <limits>
#include <string>
#include <vector>

#include <tessera/export.hpp>

namespace tessera {

/// What a device offers. As an option it caps the device's own limits, and its defaults cap nothing.
struct Limits {
  static constexpr int uncapped = std::numeric_limits<int>::max();

  int texture_size = uncapped;  ///< Texels along a side.
  int array_layers = uncapped;
  int texture_units = uncapped;  ///< Of one shader.
  int draw_buffers = uncapped;
  int uniform_vectors = uncapped;    ///< Of one shader. The engine never needs more than the minimum.
  int group_invocations = uncapped;  ///< This and the next two are of a compute shader.
  int shared_memory_bytes = uncapped;
  int image_units = uncapped;
  bool compute = true;          ///< There are compute shaders.
  bool float32_targets = true;  ///< Textures of this type can be rendered to.
  bool float16_targets = true;

  /// The least that the OpenGL ES specification allows.
  static constexpr Limits minimum() {
    return {.texture_size = 2048,
            .array_layers = 256,
            .texture_units = 16,
            .draw_buffers = 4,
            .uniform_vectors = 224,
            .group_invocations = 128,
            .shared_memory_bytes = 16384,
            .image_units = 4};
  }
};

/// The kind of a GL context.
enum class Api { Gles, DesktopGl };

/// What kind of device plans are made for. A plan for any class runs rightly on any device.
enum class DeviceClass {
  Software,    ///< A renderer on the CPU. Fetches and compiles are dear, and shared memory is dearer.
  Tiled,       ///< The GPUs of phones, boards and Apple, and any that is not recognised.
  Integrated,  ///< Intel's and AMD's, as in laptops.
  Discrete,    ///< NVIDIA's cards. Those for data centres give fragment work a sliver of the chip.
};

/// The context that an engine runs on.
struct DeviceInfo {
  std::string vendor;
  std::string renderer;
  std::string version;  ///< The driver's whole version string.
  Api api = Api::Gles;
  int major_version = 0;
  int minor_version = 0;
  bool software = false;                               ///< The renderer runs on the CPU.
  Limits limits;                                       ///< After the caps in the engine's options.
  DeviceClass device_class = DeviceClass::Integrated;  ///< Its own, unless the engine's options give another.
  double pass_budget = 0;  ///< That of its class, unless the engine's options give another.
};

/// A device that a headless engine can open.
struct HeadlessDevice {
  int index = 0;  ///< For `HeadlessOptions::device`.
  std::string renderer;
  std::string uuid;     ///< Empty where the driver gives none.
  int cuda_index = -1;  ///< As CUDA numbers it, or -1.
  bool software = false;
};

/// Lists devices, hardware first and each once. Any thread. Loads EGL and blocks; leaves the current context
/// as it was.
TESSERA_API std::vector<HeadlessDevice> headless_devices();

}  // namespace tessera
