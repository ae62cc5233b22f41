#pragma once

/// @file
/// Tensors, and the ways to get their values.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <tessera/array.hpp>
#include <tessera/error.hpp>
#include <tessera/tex_util.hpp>
#include <tessera/views.hpp>

namespace tessera {

class Engine;
namespace detail {
struct Access;
struct Node;
struct ReadbackState;
}  // namespace detail

/// Where a tensor's values are now.
enum class Residence {
  Host,     ///< In host memory, and uploaded on first use.
  Gpu,      ///< In a texture.
  Pending,  ///< Not computed yet, or a placeholder for a plan's input or state.
};

/// Options for reading a tensor.
struct ReadOptions {
  /// Downloads the bits of each value through an RGBA8 texture. The result is the same. The engine does this
  /// by itself on a device that cannot read floats back.
  bool through_rgba8 = false;
};

/// A download that is under way, from `Tensor::read_async`.
///
/// It is a shared handle with the thread rules of `Tensor`. You can drop it before it has finished.
class TESSERA_API Readback {
 public:
  /// Makes an empty handle. Every member but `operator bool` then throws.
  Readback() = default;
  explicit operator bool() const { return state_ != nullptr; }

  /// Whether `get` would return without waiting. Calls GL; never blocks.
  [[nodiscard]] bool ready() const;
  /// The values. Calls GL, and blocks until they have arrived. Throws as `Tensor::read` does.
  [[nodiscard]] Array get() const;
  /// As `get`, but writes into `bytes`, which must have exactly the tensor's size.
  void get_into(std::span<std::byte> bytes) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::ReadbackState> state_;
};

/// A tensor's own texture, for your shaders to read. `Tensor::lend` gives one.
///
/// The texture is valid while this object and the engine live. Do not write to it or change its parameters.
/// Channels that only pad a texel hold no particular value. Like a tensor, this can be copied and dropped on
/// any thread.
struct LentTexture {
  std::uint32_t name = 0;
  std::uint32_t target = 0;  ///< GL_TEXTURE_2D, or GL_TEXTURE_2D_ARRAY when there are several layers.
  PhysicalType type = PhysicalType::Packed2x2Float32;
  TextureSize size;
  /// Texels along each axis of the tensor. They fill the texture in row-major order.
  Shape texel_grid;
  std::shared_ptr<const void> keep_alive;  ///< Holds the texture. What it points to is private.
};

/// An immutable array of values, as a cheap shared handle.
///
/// A tensor holds either its values or the work that will compute them. It does not keep its engine open.
///
/// Members that call GL say so, and need the engine's context. Those that evaluate block while any new shader
/// compiles. Use an engine and its tensors from one thread at a time. Copying and dropping a tensor is safe
/// on any thread, even after its engine has gone.
class TESSERA_API Tensor {
 public:
  /// Makes an empty handle. Every member but `operator bool` then throws.
  Tensor() = default;
  explicit operator bool() const { return node_ != nullptr; }

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] int rank() const { return shape().rank(); }
  /// The tensor's engine. Like any `Engine` handle, the result keeps it open. Throws if it is closed.
  [[nodiscard]] Engine engine() const;
  [[nodiscard]] Residence residence() const;
  /// The type of the tensor's texture, if it has one. For a complex tensor, that of its real part.
  [[nodiscard]] std::optional<PhysicalType> physical_type() const;
  /// The size of the tensor's texture, if it has one. For a complex tensor, that of its real part.
  [[nodiscard]] std::optional<TextureSize> texture_size() const;

  /// Names this tensor in errors, profiles and the viewer, and returns it. Unnamed pending work behind it
  /// gets the name too.
  ///
  /// Only the first name counts. A plan's input or state cannot be renamed, even if it was made without a
  /// name.
  Tensor named(std::string_view name) const;  // NOLINT(modernize-use-nodiscard): also called for its effect.
  /// The tensor's name, or an empty string.
  [[nodiscard]] std::string name() const;

  /// Starts the work that puts this tensor in a texture, and returns the tensor. Calls GL; does not wait for
  /// the GPU.
  Tensor eval() const;  // NOLINT(modernize-use-nodiscard): also called for its effect.
  /// Computes the values on the CPU, whatever the host threshold, and returns them as a tensor in host
  /// memory. This is meant for arithmetic on shapes, and is slow for large tensors. Throws `Unsupported` if
  /// the values depend on data that only the GPU has.
  [[nodiscard]] Tensor eval_on_host() const;

  /// Returns the values in row-major order. `T` is a type that `Array::values` allows.
  ///
  /// Calls GL and waits for the GPU, unless the values are on the host. Throws `LimitExceeded` if they come
  /// from a custom kernel that passed its `max_steps`.
  template <class T>
  [[nodiscard]] std::vector<T> read(const ReadOptions& options = {}) const {
    if constexpr (!std::is_same_v<T, double> && !std::is_same_v<T, bool>) {
      if (dtype() == dtype_of<T>) {
        if (residence() == Residence::Pending) eval();
        std::vector<T> values(static_cast<std::size_t>(shape().elements()));
        read_into(std::as_writable_bytes(std::span(values)), options);
        return values;
      }
    }
    return read_array(options).values<T>();
  }
  /// As `read`, but returns the values in the tensor's own dtype.
  [[nodiscard]] Array read_array(const ReadOptions& options = {}) const;
  /// As `read_array`, but writes into `bytes`, which must have exactly the tensor's size.
  void read_into(std::span<std::byte> bytes, const ReadOptions& options = {}) const;
  /// Evaluates the tensor and starts its download. Calls GL; does not wait for the GPU.
  [[nodiscard]] Readback read_async(const ReadOptions& options = {}) const;

  /// Evaluates the tensor and writes it into your buffer object, for example to draw it as vertices. Calls
  /// GL; does not wait for the GPU.
  ///
  /// The values are row-major. Floats are written as 32-bit floats, and uint8, int32 and bool as 32-bit
  /// integers.
  void copy_to(const BufferView& buffer) const;
  /// Evaluates the tensor and lends its texture. Calls GL; does not wait for the GPU.
  [[nodiscard]] LentTexture lend() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Node> node_;
};

}  // namespace tessera
