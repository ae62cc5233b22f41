#pragma once

/// @file
/// Options for making an engine. They are plain values.
///
/// An engine copies what it needs, including the callbacks `log` and `current_context`. Whatever those refer
/// to must live until the engine has closed.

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
  Auto,      ///< A fixed table chooses, by the device, the kind of kernel and the shape.
  Fragment,  ///< Fragment shaders only.
  /// Compute shaders, wherever the target takes image stores. Refused without ES 3.1 or GL 4.3.
  Compute,
};

/// Options for any engine, attached or headless.
struct EngineOptions {
  Layout layout = Layout::Packed;            ///< How elements lie in texels.
  Precision precision = Precision::Float32;  ///< How float32 tensors are stored.
  Stage stage = Stage::Auto;
  /// Channels of an unpacked texture: 4, or 1.
  int unpacked_channels = 4;
  /// Small work stays on the CPU. An op runs there if its result and its inputs have fewer elements than
  /// this, and no input has a texture.
  std::int64_t host_threshold = 128;
  /// The most memory that the engine's textures may take, idle ones included. By default 4 GiB, or 2 GiB in a
  /// 32-bit program.
  std::size_t memory_budget_bytes = std::size_t{sizeof(std::size_t) > 4 ? 4 : 2} << 30;
  Limits limits;  ///< Caps on the device's limits.
  /// A folder for compiled programs, and for what `tessera tune` measured. If it is empty, nothing is kept on
  /// disk.
  std::string cache_dir;
  /// Gets messages about problems that are not the engine's own, such as GL errors that you left pending.
  ///
  /// It is called inside the engine's calls, on their thread, so it must not call the engine. The message is
  /// only valid during the call.
  std::function<void(std::string_view message)> log;
  /// Plans as for this class of device. By default the driver's names decide.
  std::optional<DeviceClass> device_class;
  /// The most operations in one draw or dispatch, and between two flushes. Larger passes run in slices. A
  /// multiply-add counts as two operations.
  ///
  /// It must be at least a million. By default the device's class decides: a tiled GPU gets 2e9.
  std::optional<double> pass_budget;
  /// With `Float16`, large products and convolutions may multiply in float16, and add up to 64 products in
  /// float16. Longer sums, and all other ops, stay float32. Storage is a separate choice: see `precision`.
  Precision arithmetic = Precision::Float32;
};

/// Options for the context that a headless engine makes.
struct HeadlessOptions {
  /// An index into `headless_devices()`, a UUID, or "cuda:N". Empty takes the first.
  std::string device;
  Api api = Api::Gles;
  /// Asks for a debug context, and throws any error that the driver reports through KHR_debug.
  bool debug = false;
};

/// How an engine reaches your GL context. With GLFW this is `{glfwGetProcAddress, glfwGetCurrentContext}`.
struct HostContext {
  using Function = void (*)();
  /// Such as `glfwGetProcAddress` or `eglGetProcAddress`. Only called while attaching.
  std::function<Function(const char* name)> load_gl;
  /// Optional. Returns a pointer that identifies this thread's current context, as `glfwGetCurrentContext`
  /// does. If it is set, using the engine with another context current throws `WrongContext`.
  std::function<void*()> current_context;
};

}  // namespace tessera
