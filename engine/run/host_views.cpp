#include "engine/run/host_views.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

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
  static constexpr std::array kinds{"8-bit", "10- or 16-bit", "float", "depth"};
  return kinds.at(static_cast<std::size_t>(describe(format).values));
}

std::string_view name_of(glsl::Sampler sampler) {
  static constexpr std::array names{"GL_TEXTURE_2D", "GL_TEXTURE_RECTANGLE", "GL_TEXTURE_EXTERNAL_OES"};
  return names.at(static_cast<std::size_t>(sampler));
}

std::int32_t float_bits(double real) { return std::bit_cast<std::int32_t>(static_cast<float>(real)); }

template <class View>
void require_extent(std::string_view kind, const View& view, const std::optional<Extent>& extent) {
  if (!extent) return;
  require(*extent == Extent{view.width, view.height},
          "{} {} is {}x{}, but its view says {}x{}; give the whole size, and a rect for a part", kind,
          view.name, extent->width, extent->height, view.width, view.height);
}

/// Leaves the texture bound to unit 0.
void check_texture(Gpu& gpu, const TextureView& view) {
  const glsl::Sampler sampler = sampler_for(gpu.context->profile(), view.target);
  require(!view.transform || sampler == glsl::Sampler::External,
          "texture {} has a transform, which only an external texture takes; use origin and rect", view.name);
  require(gpu.gl.IsTexture(view.name) == GL_TRUE, "texture {} does not exist in this context", view.name);
  gpu.pipeline.bind_input(0, view.target, view.name);
  require(gpu.gl.GetError() != GL_INVALID_OPERATION, "texture {} is not a {}", view.name, name_of(sampler));
  if (sampler == glsl::Sampler::External) return;
  require(bound_texture_has_format(gpu, view), "texture {} does not have the format {} that its view says",
          view.name, describe(view.format).name);
  require_extent("texture", view,
                 bound_texture_extent(gpu, view.target, 0, {view.width, view.height}, view.format));
}

/// Refuses the parameters with which a shader would not get the values of level 0.
void check_parameters(Gpu& gpu, const TextureView& view) {
  const auto parameter = [&](GLenum name) {
    GLint value = 0;
    gpu.gl.GetTexParameteriv(view.target, name, &value);
    return value;
  };
  const GLint base_level = parameter(GL_TEXTURE_BASE_LEVEL);
  require(base_level == 0, "texture {} has the base level {}; set it to 0", view.name, base_level);
  const bool can_show_stencil = gpu.gl.ES_VERSION_3_1 != 0 || gpu.gl.VERSION_4_3 != 0;
  require(view.format != PixelFormat::Depth || !can_show_stencil ||
              parameter(GL_DEPTH_STENCIL_TEXTURE_MODE) == GL_DEPTH_COMPONENT,
          "texture {} shows its stencil; set its GL_DEPTH_STENCIL_TEXTURE_MODE to GL_DEPTH_COMPONENT",
          view.name);
}

/// The words of an external texture, whose rows start at `first_row` and go in `direction`.
std::vector<std::int32_t> sampling_words(const TextureView& view, int first_column, int first_row,
                                         int direction) {
  const std::array<float, 16> matrix =
      view.transform.value_or(std::array<float, 16>{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
  require(std::ranges::all_of(matrix, [](float entry) { return std::isfinite(entry); }) && matrix[3] == 0 &&
              matrix[7] == 0 && matrix[15] == 1,
          "the transform of texture {} is not an affine matrix in column-major order", view.name);
  std::vector<std::int32_t> words;
  for (const std::size_t axis : {0, 1}) {
    const double per_column = static_cast<double>(matrix.at(axis)) / view.width;
    const double per_row = static_cast<double>(matrix.at(4 + axis)) / view.height;
    words.insert(words.end(), {float_bits(per_column), float_bits(per_row * direction),
                               float_bits(per_column * (first_column + 0.5) + per_row * (first_row + 0.5) +
                                          matrix.at(12 + axis))});
  }
  return words;
}

void check_texture_target(Gpu& gpu, const TextureView& view, PixelFormat compiled_for,
                          CheckedTarget& checked) {
  require(view.target != GL_TEXTURE_EXTERNAL_OES, "texture {} is external, and so can only be read",
          view.name);
  check_texture(gpu, view);
  checked.texture = view.name;
  checked.target = view.target;
  checked.is_covered = checked.visible.width == view.width && checked.visible.height == view.height;
  if (gpu.context->info().limits.compute && view.format == compiled_for && takes_image_stores(view.format) &&
      view.target == GL_TEXTURE_2D &&
      bound_internal_format(gpu, view.target) == internal_format(view.format)) {
    GLint is_immutable = GL_FALSE;
    gpu.gl.GetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_IMMUTABLE_FORMAT, &is_immutable);
    if (is_immutable == GL_TRUE) checked.image_format = internal_format(view.format);
  }
  // Every format that takes image stores can be rendered to, on a device that has both kinds of float target.
  const Limits& limits = gpu.context->info().limits;
  if (checked.image_format != 0 && limits.float32_targets && limits.float16_targets) return;
  gpu.pipeline.bind_briefly({view.name, view.target});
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

void refuse_feedback(GLuint attached, std::span<const GLuint> sources) {
  require(std::ranges::find(sources, attached) == sources.end(),
          "texture {} is both an input and an output; draw into another, or take a snapshot first", attached);
}

void check_framebuffer_target(Gpu& gpu, const FramebufferView& view, bool blends,
                              std::span<const GLuint> sources, CheckedTarget& checked) {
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
  // ES leaves the draw undefined even though it writes no depth.
  if (attachment_parameter(gpu, GL_DEPTH_ATTACHMENT, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == GL_TEXTURE) {
    refuse_feedback(attachment_parameter(gpu, GL_DEPTH_ATTACHMENT, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME),
                    sources);
  }

  // What would silently give other values: integers, floats taken for bytes, and an unexpected encoding.
  const FormatDescription& format = describe(view.format);
  const GLenum components =
      format.values == FormatDescription::Values::Floats ? GL_FLOAT : GL_UNSIGNED_NORMALIZED;
  require(parameter(GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) == components &&
              ((gpu.context->features().raw_srgb_writes && !blends) ||
               (parameter(GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == GL_SRGB) == format.is_srgb),
          "the format of framebuffer {} is not {}, but its view says {}", view.name, kind_of(view.format),
          format.name);
  require_extent("framebuffer", view,
                 attachment_extent(gpu, attachment, {view.width, view.height}, view.format));
}

/// The scale and offset from a pixel's number to where its centre lies in a picture `size` long.
std::array<std::int32_t, 2> pixel_mapping(int start, int length, std::int64_t size, bool is_reversed) {
  const double scale = static_cast<double>(size) / length;
  const double offset = (0.5 - start) * scale;
  return {float_bits(is_reversed ? -scale : scale),
          float_bits(is_reversed ? static_cast<double>(size) - offset : offset)};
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
  checked.mapping = {x[0], x[1], y[0], y[1]};
}

bool is_left_out(const Target& target) {
  const auto* view = std::get_if<FramebufferView>(&target);
  return view != nullptr && view->name == 0 && std::min(view->width, view->height) == 0;
}

}  // namespace

glsl::Sampler sampler_for(const DeviceProfile& device, GLenum target) {
  if (target == GL_TEXTURE_2D) return glsl::Sampler::Plain;
  if (target == GL_TEXTURE_RECTANGLE) {
    if (device.dialect == glsl::Dialect::Desktop) return glsl::Sampler::Rectangle;
    fail(ErrorCode::Unsupported, "rectangle textures need desktop OpenGL, and this is OpenGL ES");
  }
  if (target == GL_TEXTURE_EXTERNAL_OES) {
    if (device.features.external_textures) return glsl::Sampler::External;
    fail(ErrorCode::Unsupported,
         "external textures need OES_EGL_image_external_essl3, which this context lacks");
  }
  fail(ErrorCode::Unsupported,
       "the texture target {:#x} is not GL_TEXTURE_2D, GL_TEXTURE_RECTANGLE or GL_TEXTURE_EXTERNAL_OES",
       target);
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

CheckedSource check_source(Gpu& gpu, const TextureView& view, const Node& input) {
  const Shape& shape = input.shape;
  const PixelFormat format = input.placeholder->format;
  const Rect rect = source_rect(view);
  require(rect.width == shape[1] && rect.height == shape[0],
          "the plan reads {}x{} pixels, but got {}x{}; compile one for that size", shape[1], shape[0],
          rect.width, rect.height);
  require(view.format == format, "the plan reads {} textures, but got {}", describe(format).name,
          describe(view.format).name);
  const glsl::Sampler sampler = sampler_for(gpu.context->profile(), view.target);
  require(sampler == input.placeholder->sampler,
          "the plan reads a {}, but got a {}; give image_input the target",
          name_of(input.placeholder->sampler), name_of(sampler));
  check_texture(gpu, view);
  const int direction = view.origin == Origin::BottomLeft ? -1 : 1;
  const int first_row = direction < 0 ? rect.y + rect.height - 1 : rect.y;
  if (sampler == glsl::Sampler::External)
    return {view.name, view.target, sampling_words(view, rect.x, first_row, direction)};
  check_parameters(gpu, view);
  return {view.name, view.target, {rect.x, first_row, direction}};
}

CheckedTarget check_target(Gpu& gpu, const Target& target, const Shape& picture, const DrawStyle& style,
                           std::span<const GLuint> sources) {
  CheckedTarget checked;
  if (is_left_out(target)) return checked;
  std::visit([&](const auto& view) { place_picture(view, picture, style.format, checked); }, target);
  if (const auto* texture = std::get_if<TextureView>(&target)) {
    check_texture_target(gpu, *texture, style.format, checked);
  } else {
    check_framebuffer_target(gpu, std::get<FramebufferView>(target), style.blends, sources, checked);
  }
  if (style.blends) {
    checked.is_covered = false;
    require_blending(std::visit([](const auto& view) { return view.format; }, target),
                     gpu.context->features());
  }
  refuse_feedback(checked.texture, sources);
  return checked;
}

}  // namespace tessera::detail
