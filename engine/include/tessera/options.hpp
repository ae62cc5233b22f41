#pragma once

// How an engine is made. These are plain values. An engine keeps a copy of what it needs, so whatever `log`
// and `current_context` refer to must live until it has closed.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <tessera/device.hpp>
#include <tessera/tex_util.hpp>

namespace tessera {

/// The kind of shader that passes run as.
enum class Stage {
  Auto,  ///< By a fixed table of device, kernel family and shape.
  Fragment,
  Compute,  ///< Wherever the target takes image stores. Refused without ES 3.1 or GL 4.3.
};

struct EngineOptions {
  Layout layout = Layout::Packed;
  Precision precision = Precision::Float32;
  Stage stage = Stage::Auto;
  /// Channels of an unpacked texture: 4, or 1.
  int unpacked_channels = 4;
  /// An op runs on the CPU when its result and its inputs are smaller than this, and no input has a texture.
  std::int64_t host_threshold = 128;
  /// The most that the engine's textures may take, idle ones included: 4 GiB, or 2 in a 32-bit program.
  std::size_t memory_budget_bytes = std::size_t{sizeof(std::size_t) > 4 ? 4 : 2} << 30;
  Limits limits;
  /// Holds program binaries and what `tessera tune` measured. Empty keeps nothing on disk.
  std::string cache_dir;
  /// Gets what is not the engine's error to throw, such as the host's pending GL errors. Called inside the
  /// engine's calls, on their thread, so it must not call the engine. The message is only valid for the call.
  std::function<void(std::string_view message)> log;
  /// Plans as for this class of device. By default the driver's names decide.
  std::optional<DeviceClass> device_class;
  /// The most operations in one draw or dispatch, and between two flushes; at least a million. A multiply-add
  /// is two. Larger passes run in slices. By default the class decides: 2e9 for a tiled GPU.
  std::optional<double> pass_budget;
  /// Float16 lets large products and convolutions multiply halves, and add up to 64 products in halves.
  /// Longer sums, and all other ops, stay float32. `precision` is a separate choice: that of storage.
  Precision arithmetic = Precision::Float32;
};

struct HeadlessOptions {
  /// An index into `headless_devices()`, a UUID, or "cuda:N". Empty takes the first.
  std::string device;
  Api api = Api::Gles;
  /// Asks for a debug context, and throws any error that the driver reports through KHR_debug.
  bool debug = false;
};

/// How an engine reaches the context of its host.
struct HostContext {
  using Function = void (*)();
  /// Such as `glfwGetProcAddress` or `eglGetProcAddress`. Only called while attaching.
  std::function<Function(const char* name)> load_gl;
  /// Optional. Returns what identifies this thread's current context, as `glfwGetCurrentContext` does. A call
  /// with another context current then throws `WrongContext`.
  std::function<void*()> current_context;
};

}  // namespace tessera
