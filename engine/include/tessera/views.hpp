#pragma once

/// @file
/// Descriptions of your own textures, framebuffers and buffers.
///
/// They are plain values: any thread can use them, and they keep nothing alive. You still own the GL object.
/// A call that takes a view only borrows the object until it returns.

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
  R16,      ///< Normalised: its values are floats in 0..1.
  Rg16,     ///< Normalised.
  Rgba16,   ///< Normalised.
  Rgb10A2,  ///< Normalised.
  R11FG11FB10F,
  Depth,  ///< Any format with depth, with or without stencil. It can only be read.
};

/// Which corner of the picture lies at GL's (0, 0).
enum class Origin {
  TopLeft,     ///< As a decoded image or video frame is uploaded.
  BottomLeft,  ///< As GL renders, and as a window shows.
};

/// A rectangle in GL's own coordinates, as `glViewport` takes it. The view's `Origin` does not affect it.
struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// Describes level 0 of your texture. Using it is an error if the texture has another size or format.
struct TextureView {
  std::uint32_t name = 0;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::Rgba8;
  Origin origin = Origin::TopLeft;
  /// The part that is read or written; by default the whole. A rectangle that is read must lie inside.
  std::optional<Rect> rect;
  /// GL_TEXTURE_2D, GL_TEXTURE_RECTANGLE on desktop GL, or GL_TEXTURE_EXTERNAL_OES.
  ///
  /// An external texture can only be read. GL cannot report its size or format, so it is sampled at those of
  /// the view.
  std::uint32_t target = 0x0DE1;
  /// For an external texture: a column-major matrix that maps (s, t, 0, 1) in the view to the place that is
  /// sampled. The view's corners are at 0 and 1. Android's `SurfaceTexture` gives such a matrix; use it with
  /// the origin `BottomLeft`.
  std::optional<std::array<float, 16>> transform;
};

/// Describes your framebuffer, which is written through its draw buffer 0. The name 0 is the window. Give the
/// size of the whole buffer, which is checked wherever GL can report it.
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

/// A target that leaves its drawing out of one run. A window with no pixels, such as a minimised one, has the
/// same effect.
inline constexpr FramebufferView no_target;

/// A place in your buffer object.
struct BufferView {
  std::uint32_t name = 0;
  std::size_t offset_bytes = 0;
};

/// How a picture is sampled when it is scaled.
enum class Filter { Nearest, Linear };

}  // namespace tessera
