#pragma once

// The host's textures and framebuffers: whether they are what their views say.

#include <span>
#include <string_view>

#include "engine/plan/pixel_formats.hpp"
#include "engine/run/core.hpp"

namespace tessera::detail {

GLenum internal_format(const FormatDescription& format);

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
