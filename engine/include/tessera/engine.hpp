#pragma once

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

/// Counts since the engine was made, and its memory now. A plain value. The same work may give other figures
/// in another release.
struct Statistics {
  std::int64_t passes = 0;
  std::int64_t uploads = 0;
  std::int64_t downloads = 0;
  std::int64_t shaders_generated = 0;  ///< Passes whose source text had to be built.
  std::int64_t programs_compiled = 0;
  std::int64_t programs_loaded = 0;  ///< From binaries on disk.
  std::int64_t textures_created = 0;
  std::int64_t textures_reused = 0;
  std::size_t used_texture_bytes = 0;
  std::size_t idle_texture_bytes = 0;
  std::size_t peak_texture_bytes = 0;  ///< Used and idle together.
};

/// The texture that a plan will be given. A plain value.
struct ImageInput {
  int width = 0;  ///< Of the rectangle that is read.
  int height = 0;
  /// At run time the texture must have this format.
  PixelFormat format = PixelFormat::Rgba8;
  std::string name;                             ///< Optional, as for `Engine::input`.
  std::uint32_t target = TextureView().target;  ///< The texture must have this one too.
};

/// Owns a GL function table, a texture pool and a program cache. Several engines can coexist, also on one
/// context.
///
/// A shared handle. Dropping the last copy calls `close`, or `abandon` if that fails; tensors and plans do
/// not count as copies. An engine is used by one thread at a time. Members that call GL say so: for an
/// attached engine they need the host's context current, and leave its state as it was. The others never
/// block.
class TESSERA_API Engine {
 public:
  /// Makes an EGL context, which it owns. Blocks.
  static Engine headless(const EngineOptions& options = {}, const HeadlessOptions& context = {});
  /// Adopts the current context: OpenGL ES 3.0 or later, or desktop OpenGL 3.3 or later. The host goes on
  /// owning it, and closes or abandons the engine before that goes. Calls GL.
  static Engine attach(const HostContext& host, const EngineOptions& options = {});

  /// These two references are valid while this handle lives, also after `close`.
  [[nodiscard]] const DeviceInfo& device() const;
  [[nodiscard]] const EngineOptions& options() const;
  [[nodiscard]] Statistics statistics() const;
  /// Whether both are handles to one engine.
  bool operator==(const Engine&) const = default;

  /// A tensor with its own copy of these values, which are uploaded on first use. Their C++ type gives the
  /// dtype, as `dtype_of` says: `{1, 2}` is int32 and `{1.0f, 2.0f}` is float32.
  [[nodiscard]] Tensor tensor(Array values) const;
  /// The same without a copy: the tensor shares the values, which nothing may change. A bool is 0 or 1.
  [[nodiscard]] Tensor shared_tensor(std::shared_ptr<const Array> values) const;
  template <std::ranges::contiguous_range Values>
  [[nodiscard]] Tensor tensor(const Shape& shape, const Values& values) const {
    return tensor(Array::of<std::ranges::range_value_t<Values>>(shape, values));
  }
  template <class T>
  [[nodiscard]] Tensor tensor(const Shape& shape, std::initializer_list<T> values) const {
    return tensor(Array::of<T>(shape, values));
  }

  /// A copy, made now, of the stored values of a texture: [H, W, C] with row 0 at the top, uint8 for 8-bit
  /// formats and float32, at the engine's precision, for the others. Calls GL, and blocks as `eval` does.
  [[nodiscard]] Tensor snapshot(const TextureView& texture) const;

  /// Stands for a tensor that a plan gets at run time. With a name, its `Argument` can be given by name.
  [[nodiscard]] Tensor input(const Shape& shape, DType dtype = DType::Float32, std::string name = {}) const;
  /// Stands for a texture that a plan reads in place, with the shape and dtype that `snapshot` gives.
  [[nodiscard]] Tensor image_input(const ImageInput& image) const;
  /// Stands for a float32 that a plan gets as a uniform. An integer past 2^24 needs an int32 `input`.
  [[nodiscard]] Tensor scalar_input(std::string name = {}) const;
  /// The same for 1 to 16 of them.
  [[nodiscard]] Tensor vector_input(int size, std::string name = {}) const;
  /// Stands for a value that a plan carries from step to step; see `PlanOptions::updates`.
  [[nodiscard]] Tensor state(const Tensor& initial, std::string name = {}) const;

  /// Compiles and allocates all that is needed to compute `outputs` from `inputs`. Work that depends on no
  /// input is done once, now, and shared with other plans. Calls GL, and blocks while shaders compile.
  [[nodiscard]] Plan compile(const std::vector<Tensor>& inputs, const std::vector<PlanOutput>& outputs,
                             const PlanOptions& options = {}) const;

  /// Evaluates several tensors, so that they share their common work. Calls GL, and blocks while any new
  /// shader compiles, but does not wait for the GPU.
  void eval(const std::vector<Tensor>& tensors) const;
  /// Blocks until the GPU has done all that was started. Calls GL.
  void finish() const;
  /// Frees idle textures. Calls GL.
  void trim() const;
  /// A headless context stays current on the thread that last used it. Call this there before another thread
  /// uses or closes the engine. Calls EGL; does nothing for an attached engine.
  void release_thread() const;

  /// Frees every GL object. Its tensors and plans then throw `EngineClosed` when used. Calls GL, unless it
  /// has closed already.
  void close() const;
  /// The same without any GL call, for when the context has gone.
  void abandon() const;

 private:
  friend struct detail::Access;
  explicit Engine(std::shared_ptr<detail::Core> core);
  std::shared_ptr<detail::Core> core_;
};

}  // namespace tessera
