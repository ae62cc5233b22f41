#include "engine/plan/pixel_formats.hpp"

#include <array>

#include "tex_util/require.hpp"

namespace tessera::detail {

const FormatDescription& describe(PixelFormat format) {
  using enum Encoding;
  static constexpr std::array<FormatDescription, 14> formats{{
      {"R8", PixelFormat::R8, 1, Byte},
      {"RG8", PixelFormat::Rg8, 2, Byte},
      {"RGB8", PixelFormat::Rgb8, 3, Byte},
      {"RGBA8", PixelFormat::Rgba8, 4, Byte},
      {"SRGB8", PixelFormat::Srgb8, 3, Byte, true},
      {"SRGB8_ALPHA8", PixelFormat::Srgb8Alpha8, 4, Byte, true},
      {"R16F", PixelFormat::R16F, 1, Float16},
      {"RG16F", PixelFormat::Rg16F, 2, Float16},
      {"RGB16F", PixelFormat::Rgb16F, 3, Float16},
      {"RGBA16F", PixelFormat::Rgba16F, 4, Float16},
      {"R32F", PixelFormat::R32F, 1, Float32},
      {"RG32F", PixelFormat::Rg32F, 2, Float32},
      {"RGB32F", PixelFormat::Rgb32F, 3, Float32},
      {"RGBA32F", PixelFormat::Rgba32F, 4, Float32},
  }};
  const auto index = static_cast<std::size_t>(format);
  if (index >= formats.size())
    fail(ErrorCode::Unsupported, "{} is not a supported pixel format", static_cast<int>(format));
  return formats.at(index);
}

bool takes_image_stores(PixelFormat format) {
  return describe(format).channels == 4 && !describe(format).is_srgb;
}

TextureLayout borrowed_layout(const Shape& shape, PixelFormat format) {
  TextureLayout layout = unplaced_layout(shape, Packing::quad(2), describe(format).encoding);
  layout.size = {shape[1], shape[0]};
  return layout;
}

glsl::Surface surface_for(const KernelGraph::Picture& drawing, bool can_skip_srgb_encoding) {
  const FormatDescription& format = describe(drawing.format);
  return {format.encoding, format.is_srgb && !can_skip_srgb_encoding, drawing.filter == Filter::Linear};
}

}  // namespace tessera::detail
