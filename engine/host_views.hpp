#pragma once

// The host's textures and framebuffers: what their formats mean, and whether they are what their views say.

#include <span>
#include <string_view>

#include "engine/core.hpp"

namespace tessera::detail {

struct FormatDescription {
  std::string_view name;
  GLenum internal = 0;
  int channels = 0;
  Encoding encoding = Encoding::Byte;
  bool is_srgb = false;
};

const FormatDescription& describe(PixelFormat format);
bool takes_image_stores(PixelFormat format);
TextureLayout borrowed_layout(const Shape& shape, PixelFormat format);
glsl::Surface surface_for(const DrawRequest& drawing, bool can_skip_srgb_encoding);

/// The rectangle of a texture that is read. Throws if it does not lie inside.
Rect source_rect(const TextureView& view);

struct CheckedSource {
  GLuint texture = 0;
  std::array<std::int32_t, 3> words{};  ///< See `glsl::Source::Kind::Borrowed`.
};

/// Throws unless the texture exists and suits an input of this shape and format.
CheckedSource check_source(Gpu& gpu, const TextureView& view, const Shape& shape, PixelFormat format);

struct CheckedTarget {
  std::optional<GLuint> framebuffer;  ///< The host's. Otherwise the texture is attached to the engine's.
  std::vector<GLenum> draw_buffers;   ///< Of the host's framebuffer, unless that is the window.
  GLuint texture = 0;
  GLenum image_format = 0;  ///< Set if a compute pass can store into the texture.
  Rect visible;             ///< What of its rectangle lies inside the target.
  std::array<std::int32_t, glsl::Surface::word_count> words{};
};

/// Throws unless a picture of this shape, compiled for this format, can be drawn there while `sources` are
/// read.
CheckedTarget check_target(Gpu& gpu, const Target& target, const Shape& picture, PixelFormat format,
                           std::span<const GLuint> sources);

}  // namespace tessera::detail
