#pragma once

// What the formats of the host's textures and framebuffers mean to a shader.

#include <string_view>

#include "engine/plan/kernel_graph.hpp"
#include "glsl/pass.hpp"

namespace tessera::detail {

struct FormatDescription {
  std::string_view name;
  PixelFormat format = PixelFormat::Rgba8;
  int channels = 0;
  Encoding encoding = Encoding::Byte;
  bool is_srgb = false;
};

const FormatDescription& describe(PixelFormat format);
bool takes_image_stores(PixelFormat format);
TextureLayout borrowed_layout(const Shape& shape, PixelFormat format);
glsl::Surface surface_for(const KernelGraph::Picture& drawing, bool can_skip_srgb_encoding);

}  // namespace tessera::detail
