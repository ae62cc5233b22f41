#pragma once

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
  Pending,  ///< Not computed yet, or standing for a plan's input or state.
};

struct ReadOptions {
  /// Downloads the bits of each value through an RGBA8 texture, as the engine does by itself where floats
  /// cannot be read back. The result is the same.
  bool through_rgba8 = false;
};

/// A download that is under way, as a shared handle with the thread rules of `Tensor`. It can be dropped
/// whether or not it has finished.
class TESSERA_API Readback {
 public:
  /// No download. Every member but `operator bool` then throws.
  Readback() = default;
  explicit operator bool() const { return state_ != nullptr; }

  /// Whether `get` would return without waiting. Calls GL; never blocks.
  [[nodiscard]] bool ready() const;
  /// The values. Calls GL, and blocks until they have arrived. Throws as `Tensor::read` does.
  [[nodiscard]] Array get() const;
  /// The same into the caller's memory, which must have exactly the tensor's size.
  void get_into(std::span<std::byte> bytes) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::ReadbackState> state_;
};

/// A tensor's own texture, for the host's shaders to read. It stays valid while this object and the engine
/// live. The host must not write to it or change its parameters. Padding lanes hold no particular value.
/// Like a tensor, this can be copied and dropped on any thread.
struct LentTexture {
  std::uint32_t name = 0;
  std::uint32_t target = 0;  ///< GL_TEXTURE_2D, or GL_TEXTURE_2D_ARRAY when there are several layers.
  PhysicalType type = PhysicalType::Packed2x2Float32;
  TextureSize size;
  /// Texels along each axis of the tensor. They fill the texture in row-major order.
  Shape texel_grid;
  std::shared_ptr<const void> keep_alive;  ///< Holds the texture. What it points to is private.
};

/// An immutable value, as a cheap shared handle. It holds its values or the work that gives them, but does
/// not keep its engine open.
///
/// Only the members that say so call GL and need the engine's context. Those that evaluate block while any
/// new shader compiles. An engine and its tensors are used by one thread at a time, but a tensor can be
/// copied and dropped on any thread, also after its engine has gone.
class TESSERA_API Tensor {
 public:
  /// No tensor. Every member but `operator bool` then throws.
  Tensor() = default;
  explicit operator bool() const { return node_ != nullptr; }

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] int rank() const { return shape().rank(); }
  /// A handle like any other, which keeps the engine open. Throws if that has closed.
  [[nodiscard]] Engine engine() const;
  [[nodiscard]] Residence residence() const;
  /// Of the tensor's texture, if it has one. A complex tensor tells of its real part.
  [[nodiscard]] std::optional<PhysicalType> physical_type() const;
  [[nodiscard]] std::optional<TextureSize> texture_size() const;

  /// Names this tensor, and the unnamed pending work behind it, in errors, profiles and the viewer. A tensor
  /// keeps the first name that it gets, and a plan's input or state the one that it was made with, even if
  /// that is none. Returns the same tensor.
  Tensor named(std::string_view name) const;  // NOLINT(modernize-use-nodiscard): also called for its effect.
  /// Empty if it has none.
  [[nodiscard]] std::string name() const;

  /// Starts whatever puts this tensor in a texture, and returns it. Calls GL; does not wait for the GPU.
  Tensor eval() const;  // NOLINT(modernize-use-nodiscard): also called for its effect.
  /// The same values in host memory, computed on the CPU whatever the host threshold. Meant for shape
  /// arithmetic, and slow for much else. Throws `Unsupported` if they depend on what only the GPU has.
  [[nodiscard]] Tensor eval_on_host() const;

  /// The values, row-major, with `T` as in `Array::values`. This and the next two call GL and wait for the
  /// GPU, unless the values are on the host. They throw `LimitExceeded` if a user's kernel behind the values
  /// passed its `max_steps`.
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
  /// The same in the tensor's own dtype.
  [[nodiscard]] Array read_array(const ReadOptions& options = {}) const;
  /// The same into the caller's memory, which must have exactly the tensor's size.
  void read_into(std::span<std::byte> bytes, const ReadOptions& options = {}) const;
  /// Evaluates the tensor and starts its download. Calls GL; does not wait for the GPU.
  [[nodiscard]] Readback read_async(const ReadOptions& options = {}) const;

  /// Evaluates the tensor, and writes it into the host's buffer, as for drawing it as vertices. The values
  /// are row-major, as 32-bit floats or, for uint8, int32 and bool, as 32-bit integers. Calls GL; does not
  /// wait for the GPU.
  void copy_to(const BufferView& buffer) const;
  /// Evaluates the tensor and lends its texture. Calls GL; does not wait for the GPU.
  [[nodiscard]] LentTexture lend() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Node> node_;
};

}  // namespace tessera
