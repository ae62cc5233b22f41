#include "engine/plan/pixel_formats.hpp"

#include <array>

#include "tex_util/require.hpp"

namespace tessera::detail {

const FormatDescription& describe(PixelFormat format) {
  using enum FormatDescription::Values;
  static constexpr auto formats = std::to_array<FormatDescription>({
      {"R8", PixelFormat::R8, 1, Bytes, 8},
      {"RG8", PixelFormat::Rg8, 2, Bytes, 8},
      {"RGB8", PixelFormat::Rgb8, 3, Bytes, 8},
      {"RGBA8", PixelFormat::Rgba8, 4, Bytes, 8},
      {"SRGB8", PixelFormat::Srgb8, 3, Bytes, 8, true},
      {"SRGB8_ALPHA8", PixelFormat::Srgb8Alpha8, 4, Bytes, 8, true},
      {"R16F", PixelFormat::R16F, 1, Floats, 16},
      {"RG16F", PixelFormat::Rg16F, 2, Floats, 16},
      {"RGB16F", PixelFormat::Rgb16F, 3, Floats, 16},
      {"RGBA16F", PixelFormat::Rgba16F, 4, Floats, 16},
      {"R32F", PixelFormat::R32F, 1, Floats, 32},
      {"RG32F", PixelFormat::Rg32F, 2, Floats, 32},
      {"RGB32F", PixelFormat::Rgb32F, 3, Floats, 32},
      {"RGBA32F", PixelFormat::Rgba32F, 4, Floats, 32},
      {"R16", PixelFormat::R16, 1, Normalised, 16},
      {"RG16", PixelFormat::Rg16, 2, Normalised, 16},
      {"RGBA16", PixelFormat::Rgba16, 4, Normalised, 16},
      {"RGB10_A2", PixelFormat::Rgb10A2, 4, Normalised, 10},
      {"R11F_G11F_B10F", PixelFormat::R11FG11FB10F, 3, Floats, 11},
      {"depth", PixelFormat::Depth, 1, Depth, 0},
  });
  const auto index = static_cast<std::size_t>(format);
  if (index >= formats.size())
    fail(ErrorCode::Unsupported, "{} is not a supported pixel format", static_cast<int>(format));
  return formats.at(index);
}

bool takes_image_stores(PixelFormat format) {
  return format == PixelFormat::Rgba8 || format == PixelFormat::Rgba16F || format == PixelFormat::Rgba32F;
}

TextureLayout borrowed_layout(const Shape& shape, PixelFormat format) {
  TextureLayout layout = unplaced_layout(shape, Packing::quad(2), describe(format).encoding());
  layout.size = {shape[1], shape[0]};
  return layout;
}

void require_blending(PixelFormat format, const Features& features) {
  if (describe(format).red_bits < 32 || features.float32_blending) return;
  fail(ErrorCode::Unsupported, "blending into {} needs EXT_float_blend, which this context lacks; use 16F",
       describe(format).name);
}

glsl::Surface surface_for(const DrawStyle& drawing, const Features& features) {
  const FormatDescription& format = describe(drawing.format);
  if (drawing.format == PixelFormat::Depth)
    fail(ErrorCode::Unsupported, "a depth texture can be read, but not drawn into");
  if (drawing.blends) require_blending(drawing.format, features);
  return {.encoding = format.encoding(),
          .encodes_srgb = format.is_srgb && (drawing.blends || !features.raw_srgb_writes),
          .linear_filter = drawing.filter == Filter::Linear,
          .clamps = format.values != FormatDescription::Values::Floats,
          .blends = drawing.blends};
}

}  // namespace tessera::detail
