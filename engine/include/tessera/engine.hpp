#pragma once

/// @file
/// The engine, which makes tensors and compiles plans. Start here.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include <tessera/options.hpp>
#include <tessera/plan.hpp>
#include <tessera/tensor.hpp>
#include <tessera/views.hpp>

namespace tessera {

namespace detail {
class Core;
}

/// What an engine has done since it was made, and the memory that it holds now. A plain value. Another
/// release may give other figures for the same work.
struct Statistics {
  std::int64_t passes = 0;
  std::int64_t uploads = 0;
  std::int64_t downloads = 0;
  std::int64_t shaders_generated = 0;  ///< Passes whose source text had to be built.
  std::int64_t programs_compiled = 0;
  std::int64_t programs_loaded = 0;  ///< Programs that came from the cache on disk.
  std::int64_t textures_created = 0;
  std::int64_t textures_reused = 0;
  std::size_t used_texture_bytes = 0;
  std::size_t idle_texture_bytes = 0;
  std::size_t peak_texture_bytes = 0;  ///< Used and idle together.
};

/// Describes the texture that a plan will get in each run. A plain value.
struct ImageInput {
  int width = 0;   ///< Of the rectangle that is read.
  int height = 0;  ///< Of the rectangle that is read.
  /// At run time the texture must have this format.
  PixelFormat format = PixelFormat::Rgba8;
  std::string name;                             ///< Optional, as for `Engine::input`.
  std::uint32_t target = TextureView().target;  ///< At run time the texture must have this target.
};

/// Runs ops and plans on one GL context.
///
/// `attach` uses your own context, and `headless` makes one. An engine owns a table of GL functions, a pool
/// of textures and a cache of programs. Several engines can coexist, even on one context.
///
/// An `Engine` is a shared handle. Dropping the last copy calls `close`, or `abandon` if that fails. Tensors
/// and plans do not count as copies, so keep the engine while you use them.
///
/// Use an engine from one thread at a time. Members that call GL say so. On an attached engine they need your
/// context to be current, and they leave its state as it was. Other members never block.
class TESSERA_API Engine {
 public:
  /// Makes an engine with an EGL context of its own. It needs no window. Blocks.
  static Engine headless(const EngineOptions& options = {}, const HeadlessOptions& context = {});
  /// Makes an engine on the current context, which must be OpenGL ES 3.0 or desktop OpenGL 3.3, or later. You
  /// still own the context: close or abandon the engine before you destroy it. Calls GL.
  static Engine attach(const HostContext& host, const EngineOptions& options = {});

  /// The device. The reference is valid while this handle lives, even after `close`.
  [[nodiscard]] const DeviceInfo& device() const;
  /// The options. The reference is valid while this handle lives, even after `close`.
  [[nodiscard]] const EngineOptions& options() const;
  [[nodiscard]] Statistics statistics() const;
  /// Whether both are handles to one engine.
  bool operator==(const Engine&) const = default;

  /// Makes a tensor that owns these values. They are uploaded on first use.
  [[nodiscard]] Tensor tensor(Array values) const;
  /// Makes a tensor that shares these values, with no copy. Nothing may change them afterwards. Each bool
  /// must be 0 or 1.
  [[nodiscard]] Tensor shared_tensor(std::shared_ptr<const Array> values) const;
  /// Makes a tensor from a copy of row-major values. Their C++ type gives the dtype, as in `dtype_of`.
  template <std::ranges::contiguous_range Values>
  [[nodiscard]] Tensor tensor(const Shape& shape, const Values& values) const {
    return tensor(Array::of<std::ranges::range_value_t<Values>>(shape, values));
  }
  /// Makes a tensor from a list: `{1, 2}` gives int32, and `{1.0f, 2.0f}` gives float32.
  template <class T>
  [[nodiscard]] Tensor tensor(const Shape& shape, std::initializer_list<T> values) const {
    return tensor(Array::of<T>(shape, values));
  }

  /// Copies a texture's stored values into a tensor, now. Calls GL, and blocks as `eval` does.
  ///
  /// The result is [H, W, C], with row 0 at the top. 8-bit formats give uint8. Other formats give float32,
  /// stored at the engine's precision.
  [[nodiscard]] Tensor snapshot(const TextureView& texture) const;

  /// Makes a placeholder for a tensor that a plan gets in each run. If it has a name, `Plan::run` can take
  /// its `Argument` by that name.
  [[nodiscard]] Tensor input(const Shape& shape, DType dtype = DType::Float32, std::string name = {}) const;
  /// Makes a placeholder for a texture that a plan reads in place. It has the shape and dtype that `snapshot`
  /// would give.
  [[nodiscard]] Tensor image_input(const ImageInput& image) const;
  /// Makes a placeholder for one float32, which a plan gets as a uniform. A float cannot hold every integer
  /// past 2^24, so use an int32 `input` for those.
  [[nodiscard]] Tensor scalar_input(std::string name = {}) const;
  /// Makes a placeholder for 1 to 16 float32 numbers, which a plan gets as uniforms.
  [[nodiscard]] Tensor vector_input(int size, std::string name = {}) const;
  /// Makes a placeholder for a value that a plan carries from step to step. `PlanOptions::updates` gives its
  /// next value.
  [[nodiscard]] Tensor state(const Tensor& initial, std::string name = {}) const;

  /// Makes a plan that computes `outputs` from the placeholders in `inputs`.
  ///
  /// It compiles the shaders and allocates the textures. Work that depends on no input is done once, now, and
  /// is shared with other plans. Calls GL, and blocks while shaders compile.
  [[nodiscard]] Plan compile(const std::vector<Tensor>& inputs, const std::vector<PlanOutput>& outputs,
                             const PlanOptions& options = {}) const;

  /// Evaluates several tensors, so that they share their common work. Calls GL, and blocks while any new
  /// shader compiles, but does not wait for the GPU.
  void eval(const std::vector<Tensor>& tensors) const;
  /// Blocks until the GPU has done all the work that was started. Calls GL.
  void finish() const;
  /// Frees idle textures. Calls GL.
  void trim() const;
  /// Lets another thread use or close a headless engine, whose context stays current on the thread that last
  /// used it. Call this on that thread. Calls EGL, and does nothing for an attached engine.
  void release_thread() const;

  /// Frees every GL object. Using the engine's tensors or plans then throws `EngineClosed`. Calls GL, unless
  /// the engine is already closed.
  void close() const;
  /// Closes the engine without any GL call. Use it when the context has already gone.
  void abandon() const;

 private:
  friend struct detail::Access;
  explicit Engine(std::shared_ptr<detail::Core> core);
  std::shared_ptr<detail::Core> core_;
};

}  // namespace tessera
