#pragma once

// Descriptions of GL objects that the host owns. They are plain values, for any thread, and keep nothing
// alive. A call that takes one borrows the object until it returns, and the host goes on owning it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

namespace tessera {

/// GL's sized internal formats, such as GL_RGBA8.
enum class PixelFormat {
  R8,
  Rg8,
  Rgb8,
  Rgba8,
  Srgb8,
  Srgb8Alpha8,
  R16F,
  Rg16F,
  Rgb16F,
  Rgba16F,
  R32F,
  Rg32F,
  Rgb32F,
  Rgba32F,
  R16,  ///< This and the next three are normalised: their values are floats in 0..1.
  Rg16,
  Rgba16,
  Rgb10A2,
  R11FG11FB10F,
  Depth,  ///< Any format with depth, with or without stencil. It can only be read.
};

/// Which corner of the picture lies at GL's (0, 0).
enum class Origin {
  TopLeft,     ///< As a decoded image or video frame is uploaded.
  BottomLeft,  ///< As GL renders, and as a window shows.
};

/// In GL's own coordinates, as `glViewport` takes them, whatever the origin.
struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// Level 0 of a texture. It is an error if the texture has another size or format.
struct TextureView {
  std::uint32_t name = 0;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::Rgba8;
  Origin origin = Origin::TopLeft;
  /// The part that is read or written; by default the whole. A rectangle that is read must lie inside.
  std::optional<Rect> rect;
  /// GL_TEXTURE_2D; GL_TEXTURE_RECTANGLE on desktop GL; or, only to be read, GL_TEXTURE_EXTERNAL_OES. GL
  /// cannot tell the size or format of an external texture, so that is sampled at the view's.
  std::uint32_t target = 0x0DE1;
  /// Of an external texture: a column-major matrix from (s, t, 0, 1) in the view, whose corners are 0 and 1,
  /// to where that is sampled. Android's `SurfaceTexture` gives one, for the origin `BottomLeft`.
  std::optional<std::array<float, 16>> transform;
};

/// A framebuffer, written through its draw buffer 0. The name 0 is the window. The size is that of the
/// whole buffer, and is checked where GL can tell it.
struct FramebufferView {
  std::uint32_t name = 0;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::Rgba8;
  Origin origin = Origin::BottomLeft;
  /// The part that is written; by default the whole.
  std::optional<Rect> rect;
};

/// Where a picture is drawn. It is scaled to fill the rectangle.
using Target = std::variant<TextureView, FramebufferView>;

/// Leaves a drawing out of one run. So does any window of no pixels, as a minimised one is.
inline constexpr FramebufferView no_target;

/// A buffer object, from a byte on.
struct BufferView {
  std::uint32_t name = 0;
  std::size_t offset_bytes = 0;
};

/// How a picture is sampled when it is scaled.
enum class Filter { Nearest, Linear };

}  // namespace tessera
