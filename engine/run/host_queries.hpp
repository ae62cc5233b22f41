#pragma once

// What GL can tell of the host's textures and framebuffers without waiting for the GPU. All functions are
// called inside `Core::call`. The bound texture is the GL_TEXTURE_2D of the active unit.

#include <optional>

#include "engine/run/host_views.hpp"

namespace tessera::detail {

struct Extent {
  int width = 0;
  int height = 0;
  bool operator==(const Extent&) const = default;
};

/// Of level 0. Needs `Features::texture_level_query`.
GLenum bound_internal_format(Gpu& gpu);
/// `name` is that texture. May bind the engine's framebuffer.
bool bound_texture_has_format(Gpu& gpu, GLuint name, const FormatDescription& format);
/// None where the driver cannot tell. The answer is quickest if it is `expected`.
std::optional<Extent> bound_texture_extent(Gpu& gpu, int level, Extent expected,
                                           const FormatDescription& format);

/// Of the bound draw framebuffer, which is not the window.
GLuint attachment_parameter(Gpu& gpu, GLenum attachment, GLenum name);
/// As `bound_texture_extent`, for a renderbuffer or a 2D texture. May bind that to unit 0.
std::optional<Extent> attachment_extent(Gpu& gpu, GLenum attachment, Extent expected,
                                        const FormatDescription& format);

}  // namespace tessera::detail
