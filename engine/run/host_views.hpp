#pragma once

// The host's textures and framebuffers: whether they are what their views say.

#include <span>
#include <string_view>

#include "engine/plan/pixel_formats.hpp"
#include "engine/run/core.hpp"

namespace tessera::detail {

/// How shaders read a texture with this target. Throws if this device cannot.
glsl::Sampler sampler_for(const DeviceProfile& device, GLenum target);

/// The rectangle of a texture that is read. Throws if it does not lie inside.
Rect source_rect(const TextureView& view);

struct CheckedSource {
  GLuint texture = 0;
  GLenum target = 0;
  std::vector<std::int32_t> words;  ///< See `glsl::Sampler`.
};

/// Throws unless the texture exists and suits this image input.
CheckedSource check_source(Gpu& gpu, const TextureView& view, const Node& input);

struct CheckedTarget {
  std::optional<GLuint> framebuffer;  ///< The host's. Otherwise the texture is attached to the engine's.
  std::vector<GLenum> draw_buffers;   ///< Of the host's framebuffer, unless that is the window.
  GLuint texture = 0;
  GLenum target = GL_TEXTURE_2D;
  bool is_covered = false;                ///< All of it is replaced.
  GLenum image_format = 0;                ///< Set if a compute pass can store into the texture.
  Rect visible;                           ///< What of its rectangle lies inside the target.
  std::array<std::int32_t, 4> mapping{};  ///< The first words of a `glsl::Surface`.
};

/// Throws unless a picture of this shape, compiled in this style, can be drawn there while `sources` are
/// read. Nothing is visible of a target that is left out.
CheckedTarget check_target(Gpu& gpu, const Target& target, const Shape& picture, const DrawStyle& style,
                           std::span<const GLuint> sources);

}  // namespace tessera::detail
