#pragma once

/// @file
/// Descriptions of devices. They are plain values: any thread can use them, and they keep nothing alive.

#include <limits>
#include <string>
#include <vector>

#include <tessera/export.hpp>

namespace tessera {

/// The limits and features of a device.
///
/// In `EngineOptions::limits` they are caps, which make the engine act as on a smaller device. The defaults
/// cap nothing.
struct Limits {
  static constexpr int uncapped = std::numeric_limits<int>::max();

  int texture_size = uncapped;   ///< Texels along one side of a texture.
  int array_layers = uncapped;   ///< Layers of an array texture.
  int texture_units = uncapped;  ///< Textures that one shader can sample.
  int draw_buffers = uncapped;   ///< Outputs of one draw.
  /// Uniform vectors in one shader. The engine never needs more than `minimum()` has.
  int uniform_vectors = uncapped;
  int group_invocations = uncapped;    ///< Invocations in a compute shader's work group.
  int shared_memory_bytes = uncapped;  ///< Shared memory of a compute shader.
  int image_units = uncapped;          ///< Images that a compute shader can use.
  bool compute = true;                 ///< The device has compute shaders.
  bool float32_targets = true;         ///< It can render to float32 textures.
  bool float16_targets = true;         ///< It can render to float16 textures.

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

/// The kind of device that plans are made for. The class only affects speed: a plan for any class gives
/// correct results on any device.
enum class DeviceClass {
  Software,    ///< A renderer on the CPU, where fetches, compiles and above all shared memory are slow.
  Tiled,       ///< The GPUs of phones, boards and Apple, and any that is not recognised.
  Integrated,  ///< Intel's and AMD's, as in laptops.
  Discrete,    ///< NVIDIA's cards. Those for data centres run fragment shaders on a small part of the chip.
};

/// The context that an engine runs on.
struct DeviceInfo {
  std::string vendor;
  std::string renderer;
  std::string version;  ///< The driver's whole version string.
  Api api = Api::Gles;
  int major_version = 0;
  int minor_version = 0;
  bool software = false;  ///< The renderer runs on the CPU.
  Limits limits;          ///< The device's limits, capped by `EngineOptions::limits`.
  /// The device's own class, unless `EngineOptions::device_class` is set.
  DeviceClass device_class = DeviceClass::Integrated;
  double pass_budget = 0;  ///< The budget of its class, unless `EngineOptions::pass_budget` is set.
};

/// A device that a headless engine can open.
struct HeadlessDevice {
  int index = 0;  ///< For `HeadlessOptions::device`.
  std::string renderer;
  std::string uuid;     ///< Empty where the driver gives none.
  int cuda_index = -1;  ///< The device's number in CUDA, or -1.
  bool software = false;
};

/// Lists each device once, with hardware first.
///
/// Any thread can call this. It loads EGL and blocks, and leaves the current context as it was.
TESSERA_API std::vector<HeadlessDevice> headless_devices();

}  // namespace tessera
