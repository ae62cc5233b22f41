#include "engine/run/host_views.hpp"

#include <algorithm>
#include <bit>

#include "engine/run/host_queries.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

std::string to_string(const Rect& rect) {
  return fmt::format("{}x{} at ({}, {})", rect.width, rect.height, rect.x, rect.y);
}

/// Which drawings a target can take: they differ in how values are clamped, rounded and encoded.
std::string_view kind_of(PixelFormat format) {
  if (describe(format).is_srgb) return "sRGB";
  return describe(format).encoding == Encoding::Byte ? "8-bit" : "float";
}

template <class View>
void require_extent(std::string_view kind, const View& view, const std::optional<Extent>& extent) {
  if (!extent) return;
  require(*extent == Extent{view.width, view.height},
          "{} {} is {}x{}, but its view says {}x{}; give the whole size, and a rect for a part", kind,
          view.name, extent->width, extent->height, view.width, view.height);
}

/// Leaves the texture bound to unit 0.
void check_texture(Gpu& gpu, const TextureView& view) {
  const FormatDescription& format = describe(view.format);
  if (view.target != GL_TEXTURE_2D) {
    fail(ErrorCode::Unsupported, "texture {} has the target {:#x}; only GL_TEXTURE_2D is supported",
         view.name, view.target);
  }
  require(gpu.gl.IsTexture(view.name) == GL_TRUE, "texture {} does not exist in this context", view.name);
  gpu.pipeline.bind_input(0, GL_TEXTURE_2D, view.name);
  require(gpu.gl.GetError() != GL_INVALID_OPERATION, "texture {} is not a GL_TEXTURE_2D", view.name);
  require(bound_texture_has_format(gpu, view.name, format),
          "texture {} does not have the format {} that its view says", view.name, format.name);
  require_extent("texture", view, bound_texture_extent(gpu, 0, {view.width, view.height}, format));
}

void check_texture_target(Gpu& gpu, const TextureView& view, PixelFormat compiled_for,
                          CheckedTarget& checked) {
  check_texture(gpu, view);
  checked.texture = view.name;
  if (gpu.context->info().limits.compute && view.format == compiled_for && takes_image_stores(view.format) &&
      bound_internal_format(gpu) == internal_format(describe(view.format))) {
    GLint is_immutable = GL_FALSE;
    gpu.gl.GetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_IMMUTABLE_FORMAT, &is_immutable);
    if (is_immutable == GL_TRUE) checked.image_format = internal_format(describe(view.format));
  }
  // Every format that takes image stores can be rendered to, on a device that has both kinds of float target.
  const Limits& limits = gpu.context->info().limits;
  if (checked.image_format != 0 && limits.float32_targets && limits.float16_targets) return;
  gpu.pipeline.attach(std::array{Attachment{view.name}});
  if (gpu.gl.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
    fail(ErrorCode::Unsupported, "this device cannot render into texture {}, of format {}", view.name,
         describe(view.format).name);
  }
}

/// Those of the bound framebuffer, up to the last that is in use.
std::vector<GLenum> draw_buffers(Gpu& gpu) {
  std::vector<GLenum> buffers(gl::get_integer(gpu.gl, GL_MAX_DRAW_BUFFERS));
  for (GLenum i = 0; i < buffers.size(); ++i) buffers[i] = gl::get_name(gpu.gl, GL_DRAW_BUFFER0 + i);
  while (buffers.size() > 1 && buffers.back() == GL_NONE) buffers.pop_back();
  return buffers;
}

void check_framebuffer_target(Gpu& gpu, const FramebufferView& view, CheckedTarget& checked) {
  require(view.name == 0 || gpu.gl.IsFramebuffer(view.name) == GL_TRUE,
          "framebuffer {} does not exist in this context", view.name);
  gpu.context->claim_framebuffers();
  gpu.gl.BindFramebuffer(GL_DRAW_FRAMEBUFFER, view.name);
  const GLenum status = gpu.gl.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER);
  require(status == GL_FRAMEBUFFER_COMPLETE, "framebuffer {} is incomplete (status {:#x})", view.name,
          status);
  checked.framebuffer = view.name;
  if (view.name == 0) return;
  checked.draw_buffers = draw_buffers(gpu);
  const GLenum attachment = checked.draw_buffers.front();
  require(attachment != GL_NONE, "framebuffer {} has no draw buffer 0", view.name);
  const auto parameter = [&](GLenum name) { return attachment_parameter(gpu, attachment, name); };
  const GLenum object_type = parameter(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE);
  require(object_type != GL_NONE, "framebuffer {} has nothing attached to its draw buffer 0", view.name);
  if (object_type == GL_TEXTURE) checked.texture = parameter(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);

  // What would silently give other values: integers, floats taken for bytes, and an unexpected encoding.
  const FormatDescription& format = describe(view.format);
  const GLenum components = format.encoding == Encoding::Byte ? GL_UNSIGNED_NORMALIZED : GL_FLOAT;
  require(parameter(GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) == components &&
              (gpu.context->features().raw_srgb_writes ||
               (parameter(GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == GL_SRGB) == format.is_srgb),
          "the format of framebuffer {} is not {}, but its view says {}", view.name, kind_of(view.format),
          format.name);
  require_extent("framebuffer", view, attachment_extent(gpu, attachment, {view.width, view.height}, format));
}

/// The scale and offset from a pixel's number to where its centre lies in a picture `size` long.
std::array<std::int32_t, 2> pixel_mapping(int start, int length, std::int64_t size, bool is_reversed) {
  const double scale = static_cast<double>(size) / length;
  const double offset = (0.5 - start) * scale;
  const auto bits = [](double real) { return std::bit_cast<std::int32_t>(static_cast<float>(real)); };
  return {bits(is_reversed ? -scale : scale),
          bits(is_reversed ? static_cast<double>(size) - offset : offset)};
}

template <class View>
void place_picture(const View& view, const Shape& picture, PixelFormat compiled_for, CheckedTarget& checked) {
  require(kind_of(view.format) == kind_of(compiled_for),
          "the drawing was compiled for {} targets, but this one is {}", kind_of(compiled_for),
          describe(view.format).name);
  const Rect rect = view.rect.value_or(Rect{0, 0, view.width, view.height});
  require(view.width > 0 && view.height > 0 && rect.width > 0 && rect.height > 0,
          "cannot draw into {} of a {}x{} target", to_string(rect), view.width, view.height);
  const auto clip = [](std::int64_t edge, int size) {
    return static_cast<int>(std::clamp<std::int64_t>(edge, 0, size));
  };
  const int left = clip(rect.x, view.width);
  const int bottom = clip(rect.y, view.height);
  const int right = clip(std::int64_t{rect.x} + rect.width, view.width);
  const int top = clip(std::int64_t{rect.y} + rect.height, view.height);
  const auto x = pixel_mapping(rect.x, rect.width, picture[1], false);
  const auto y = pixel_mapping(rect.y, rect.height, picture[0], view.origin == Origin::BottomLeft);
  checked.visible = {left, bottom, right - left, top - bottom};
  checked.words = {x[0], x[1], y[0], y[1], left, bottom, right, top};
}

}  // namespace

GLenum internal_format(const FormatDescription& format) {
  static constexpr std::array<GLenum, 14> formats{GL_R8,           GL_RG8,   GL_RGB8,   GL_RGBA8,  GL_SRGB8,
                                                  GL_SRGB8_ALPHA8, GL_R16F,  GL_RG16F,  GL_RGB16F, GL_RGBA16F,
                                                  GL_R32F,         GL_RG32F, GL_RGB32F, GL_RGBA32F};
  return formats.at(static_cast<std::size_t>(format.format));
}

Rect source_rect(const TextureView& view) {
  const Rect rect = view.rect.value_or(Rect{0, 0, view.width, view.height});
  require(rect.x >= 0 && rect.y >= 0 && rect.width > 0 && rect.height > 0 &&
              std::int64_t{rect.x} + rect.width <= view.width &&
              std::int64_t{rect.y} + rect.height <= view.height,
          "cannot read {} of texture {}, which is {}x{}", to_string(rect), view.name, view.width,
          view.height);
  return rect;
}

CheckedSource check_source(Gpu& gpu, const TextureView& view, const Shape& shape, PixelFormat format) {
  const Rect rect = source_rect(view);
  require(rect.width == shape[1] && rect.height == shape[0],
          "the plan reads {}x{} pixels, but got {}x{}; compile one for that size", shape[1], shape[0],
          rect.width, rect.height);
  require(view.format == format, "the plan reads {} textures, but got {}", describe(format).name,
          describe(view.format).name);
  check_texture(gpu, view);
  // Shaders count levels from the base, and so could not reach level 0.
  GLint base_level = 0;
  gpu.gl.GetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, &base_level);
  require(base_level == 0, "texture {} has the base level {}; set it to 0", view.name, base_level);
  const bool is_upside_down = view.origin == Origin::BottomLeft;
  return {view.name, {rect.x, is_upside_down ? rect.y + rect.height - 1 : rect.y, is_upside_down ? -1 : 1}};
}

CheckedTarget check_target(Gpu& gpu, const Target& target, const Shape& picture, PixelFormat format,
                           std::span<const GLuint> sources) {
  CheckedTarget checked;
  std::visit([&](const auto& view) { place_picture(view, picture, format, checked); }, target);
  if (const auto* texture = std::get_if<TextureView>(&target)) {
    check_texture_target(gpu, *texture, format, checked);
  } else {
    check_framebuffer_target(gpu, std::get<FramebufferView>(target), checked);
  }
  require(std::ranges::find(sources, checked.texture) == sources.end(),
          "texture {} is both an input and an output; draw into another, or take a snapshot first",
          checked.texture);
  return checked;
}

}  // namespace tessera::detail
