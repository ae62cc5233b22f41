#pragma once

// What GL can tell of the host's textures and framebuffers without waiting for the GPU. All functions are
// called inside `Core::call`. The bound texture is that of the active unit.

#include <optional>

#include "engine/run/host_views.hpp"

namespace tessera::detail {

struct Extent {
  int width = 0;
  int height = 0;
  bool operator==(const Extent&) const = default;
};

/// The sized format of one that has colours.
GLenum internal_format(PixelFormat format);

/// Of level 0. Needs `Features::texture_level_query`.
GLenum bound_internal_format(Gpu& gpu, GLenum target);
/// `view` is of that texture. May bind the engine's framebuffer.
bool bound_texture_has_format(Gpu& gpu, const TextureView& view);
/// None where the driver cannot tell. The answer is quickest if it is `expected`.
std::optional<Extent> bound_texture_extent(Gpu& gpu, GLenum target, int level, Extent expected,
                                           PixelFormat format);

/// Of the bound draw framebuffer, which is not the window.
GLuint attachment_parameter(Gpu& gpu, GLenum attachment, GLenum name);
/// As `bound_texture_extent`, for a renderbuffer or a 2D texture. May bind that to unit 0.
std::optional<Extent> attachment_extent(Gpu& gpu, GLenum attachment, Extent expected, PixelFormat format);

}  // namespace tessera::detail
