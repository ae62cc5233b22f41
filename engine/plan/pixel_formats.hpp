#pragma once

// What the formats of the host's textures and framebuffers mean to a shader.

#include <string_view>

#include "engine/plan/kernel_graph.hpp"
#include "glsl/pass.hpp"

namespace tessera::detail {

struct FormatDescription {
  enum class Values : std::uint8_t { Bytes, Normalised, Floats, Depth };

  std::string_view name;
  PixelFormat format = PixelFormat::Rgba8;
  int channels = 0;
  Values values = Values::Bytes;
  int red_bits = 8;
  bool is_srgb = false;

  /// The nearest of the engine's own that holds its values.
  [[nodiscard]] Encoding encoding() const {
    if (values == Values::Bytes) return Encoding::Byte;
    return values == Values::Floats && red_bits == 16 ? Encoding::Float16 : Encoding::Float32;
  }
};

const FormatDescription& describe(PixelFormat format);
bool takes_image_stores(PixelFormat format);
TextureLayout borrowed_layout(const Shape& shape, PixelFormat format);
glsl::Surface surface_for(const DrawStyle& drawing, const Features& features);

/// Throws unless the device can blend into this format.
void require_blending(PixelFormat format, const Features& features);

}  // namespace tessera::detail
