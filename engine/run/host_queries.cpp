// ES 3.0 cannot ask a texture anything about its levels. There a framebuffer tells the format, and uploads of
// no pixels tell the size: they change nothing, but are refused outside the texture.

#include "engine/run/host_queries.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>
#include <vector>

namespace tessera::detail {
namespace {

using Values = FormatDescription::Values;

constexpr std::array<GLenum, 4> unsized_formats{GL_RED, GL_RG, GL_RGB, GL_RGBA};

/// Makes calls that GL may refuse, and keeps that from the host's debug callback.
class Trial {
 public:
  explicit Trial(Gpu& gpu) : gl_(gpu.gl) {
    gpu.context->check_errors("checking a view");
    has_debug_output_ = (gl_.KHR_debug != 0 || gl_.ES_VERSION_3_2 != 0 || gl_.VERSION_4_3 != 0) &&
                        gl_.IsEnabled(GL_DEBUG_OUTPUT) == GL_TRUE;
    if (has_debug_output_) gl_.Disable(GL_DEBUG_OUTPUT);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    if (has_debug_output_) gl_.Enable(GL_DEBUG_OUTPUT);
  }

  /// Whether the last call went through.
  [[nodiscard]] bool succeeded() const { return gl_.GetError() == GL_NO_ERROR; }

 private:
  const gl::Functions& gl_;
  bool has_debug_output_ = false;
};

/// How an upload names its pixels.
struct Pixels {
  GLenum layout = 0;
  GLenum type = 0;
};

/// Those that a texture of this format may take. No texture of another kind takes any of them.
std::vector<Pixels> pixels_of(const FormatDescription& format) {
  const GLenum layout = unsized_formats.at(format.channels - 1);
  if (format.format == PixelFormat::Rgb10A2) return {{layout, GL_UNSIGNED_INT_2_10_10_10_REV}};
  if (format.format == PixelFormat::R11FG11FB10F) return {{layout, GL_UNSIGNED_INT_10F_11F_11F_REV}};
  if (format.values == Values::Bytes) return {{layout, GL_UNSIGNED_BYTE}};
  if (format.values == Values::Normalised) return {{layout, GL_UNSIGNED_SHORT}};
  if (format.values == Values::Floats) return {{layout, GL_FLOAT}};
  return {{GL_DEPTH_COMPONENT, GL_UNSIGNED_INT},
          {GL_DEPTH_COMPONENT, GL_FLOAT},
          {GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8},
          {GL_DEPTH_STENCIL, GL_FLOAT_32_UNSIGNED_INT_24_8_REV}};
}

/// Whether the bound texture takes an upload of no pixels at (x, y).
bool takes_empty_upload(Gpu& gpu, const Trial& trial, int level, const Pixels& pixels, int x = 0, int y = 0) {
  gpu.context->claim_transfers();
  const float unread = 0;
  gpu.gl.TexSubImage2D(GL_TEXTURE_2D, level, x, y, 0, 0, pixels.layout, pixels.type, &unread);
  return trial.succeeded();
}

std::optional<Pixels> first_taken(Gpu& gpu, const Trial& trial, int level, const std::vector<Pixels>& tried) {
  for (const Pixels& pixels : tried) {
    if (takes_empty_upload(gpu, trial, level, pixels)) return pixels;
  }
  return std::nullopt;
}

std::optional<Extent> extent_by_uploads(Gpu& gpu, int level, Extent expected,
                                        const FormatDescription& format) {
  const Trial trial(gpu);
  std::vector<Pixels> tried = pixels_of(format);
  for (const GLenum layout : {GL_BGRA, GL_RGBA, GL_RGB, GL_RG, GL_RED})
    tried.push_back({layout, tried[0].type});
  const std::optional<Pixels> pixels = first_taken(gpu, trial, level, tried);
  if (!pixels) return std::nullopt;
  const auto reaches = [&](int x, int y) { return takes_empty_upload(gpu, trial, level, *pixels, x, y); };

  constexpr int past_any_texture = 1 << 20;
  const auto [width, height] = expected;
  if (reaches(width, height) && !reaches(width + 1, 0) && !reaches(0, height + 1)) return expected;
  // A context without errors takes them all.
  if (reaches(past_any_texture, past_any_texture)) return std::nullopt;
  const auto last = [&](const auto& is_inside) {
    return *std::ranges::partition_point(std::views::iota(1, past_any_texture), is_inside) - 1;
  };
  return Extent{last([&](int x) { return reaches(x, 0); }), last([&](int y) { return reaches(0, y); })};
}

bool has_format_as_attachment(Gpu& gpu, GLuint name, const FormatDescription& format) {
  gpu.pipeline.bind_briefly({name});
  const Trial trial(gpu);
  const auto parameter = [&](GLenum which) { return attachment_parameter(gpu, GL_COLOR_ATTACHMENT0, which); };
  const GLuint bits = parameter(GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE);
  const int channels = 1 + static_cast<int>(parameter(GL_FRAMEBUFFER_ATTACHMENT_GREEN_SIZE) > 0) +
                       static_cast<int>(parameter(GL_FRAMEBUFFER_ATTACHMENT_BLUE_SIZE) > 0) +
                       static_cast<int>(parameter(GL_FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE) > 0);
  const bool has_values = std::cmp_equal(bits, format.red_bits) &&
                          (parameter(GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) ==
                           (format.values == Values::Floats ? GL_FLOAT : GL_UNSIGNED_NORMALIZED)) &&
                          (parameter(GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == GL_SRGB) == format.is_srgb;
  const bool was_told = trial.succeeded() && bits > 0;
  if (was_told && (!has_values || channels == format.channels)) return has_values;
  // A driver may count channels that it added, or say nothing of a format that it cannot render to.
  return first_taken(gpu, trial, 0, pixels_of(format)).has_value();
}

GLint level_parameter(Gpu& gpu, GLenum target, int level, GLenum name) {
  GLint value = 0;
  gpu.gl.GetTexLevelParameteriv(target, level, name, &value);
  return value;
}

Extent renderbuffer_extent(Gpu& gpu, GLuint name) {
  const GLuint bound = gl::get_name(gpu.gl, GL_RENDERBUFFER_BINDING);
  Extent extent;
  gpu.gl.BindRenderbuffer(GL_RENDERBUFFER, name);
  gpu.gl.GetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &extent.width);
  gpu.gl.GetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &extent.height);
  gpu.gl.BindRenderbuffer(GL_RENDERBUFFER, bound);
  return extent;
}

bool binds_as_2d(Gpu& gpu, GLuint texture) {
  gpu.context->claim_texture_units(1);
  const Trial trial(gpu);
  gpu.pipeline.bind_input(0, GL_TEXTURE_2D, texture);
  return trial.succeeded();
}

}  // namespace

GLenum internal_format(PixelFormat format) {
  static constexpr auto formats = std::to_array<GLenum>(
      {GL_R8, GL_RG8, GL_RGB8, GL_RGBA8, GL_SRGB8, GL_SRGB8_ALPHA8, GL_R16F, GL_RG16F, GL_RGB16F, GL_RGBA16F,
       GL_R32F, GL_RG32F, GL_RGB32F, GL_RGBA32F, GL_R16, GL_RG16, GL_RGBA16, GL_RGB10_A2, GL_R11F_G11F_B10F});
  return formats.at(static_cast<std::size_t>(format));
}

GLenum bound_internal_format(Gpu& gpu, GLenum target) {
  return static_cast<GLenum>(level_parameter(gpu, target, 0, GL_TEXTURE_INTERNAL_FORMAT));
}

bool bound_texture_has_format(Gpu& gpu, const TextureView& view) {
  const FormatDescription& format = describe(view.format);
  if (!gpu.context->features().texture_level_query) return has_format_as_attachment(gpu, view.name, format);
  const auto parameter = [&](GLenum name) { return level_parameter(gpu, view.target, 0, name); };
  if (format.values == Values::Depth) return parameter(GL_TEXTURE_DEPTH_SIZE) > 0;
  // Textures made with an unsized format report that. One that ES stores as BGRA reads as RGBA.
  constexpr GLenum bgra8 = 0x93A1;
  const GLenum internal = bound_internal_format(gpu, view.target);
  if (internal == internal_format(view.format)) return true;
  if (format.is_srgb) return internal == (format.channels == 3 ? GL_SRGB : GL_SRGB_ALPHA);
  if (internal == GL_BGRA || internal == bgra8) return view.format == PixelFormat::Rgba8;
  if (internal != unsized_formats.at(format.channels - 1)) return false;
  if (parameter(GL_TEXTURE_RED_TYPE) == GL_FLOAT) return format.values == Values::Floats;
  return format.values == (parameter(GL_TEXTURE_RED_SIZE) > 8 ? Values::Normalised : Values::Bytes);
}

std::optional<Extent> bound_texture_extent(Gpu& gpu, GLenum target, int level, Extent expected,
                                           PixelFormat format) {
  if (!gpu.context->features().texture_level_query)
    return extent_by_uploads(gpu, level, expected, describe(format));
  return Extent{level_parameter(gpu, target, level, GL_TEXTURE_WIDTH),
                level_parameter(gpu, target, level, GL_TEXTURE_HEIGHT)};
}

GLuint attachment_parameter(Gpu& gpu, GLenum attachment, GLenum name) {
  GLint value = 0;
  gpu.gl.GetFramebufferAttachmentParameteriv(GL_DRAW_FRAMEBUFFER, attachment, name, &value);
  return static_cast<GLuint>(value);
}

std::optional<Extent> attachment_extent(Gpu& gpu, GLenum attachment, Extent expected, PixelFormat format) {
  const auto parameter = [&](GLenum which) { return attachment_parameter(gpu, attachment, which); };
  // An object that was deleted stays attached, but its name is gone.
  const GLuint name = parameter(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
  if (parameter(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == GL_RENDERBUFFER) {
    if (gpu.gl.IsRenderbuffer(name) == GL_FALSE) return std::nullopt;
    return renderbuffer_extent(gpu, name);
  }
  if (gpu.gl.IsTexture(name) == GL_FALSE || !binds_as_2d(gpu, name)) return std::nullopt;
  const auto level = static_cast<int>(parameter(GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL));
  return bound_texture_extent(gpu, GL_TEXTURE_2D, level, expected, format);
}

}  // namespace tessera::detail
