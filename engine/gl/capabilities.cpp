#include "engine/gl/capabilities.hpp"

#include <algorithm>
#include <array>

#include "engine/gl/drivers.hpp"
#include "tex_util/require.hpp"

namespace tessera::gl {
namespace {

struct LimitField {
  const char* name;
  int Limits::* value;
  int least;
  bool is_for_compute = false;
};

constexpr Limits specified = Limits::minimum();
constexpr std::array<LimitField, 8> limit_fields{{
    {"texture_size", &Limits::texture_size, 16},
    {"array_layers", &Limits::array_layers, 1},
    {"texture_units", &Limits::texture_units, specified.texture_units},
    {"draw_buffers", &Limits::draw_buffers, specified.draw_buffers},
    {"uniform_vectors", &Limits::uniform_vectors, specified.uniform_vectors},
    {"group_invocations", &Limits::group_invocations, specified.group_invocations, true},
    {"shared_memory_bytes", &Limits::shared_memory_bytes, specified.shared_memory_bytes, true},
    {"image_units", &Limits::image_units, specified.image_units, true},
}};

bool has_compute(const Functions& gl) { return gl.ES_VERSION_3_1 != 0 || gl.VERSION_4_3 != 0; }

/// Extensions do not promise particular formats, so only a complete framebuffer tells.
bool can_render_to(Context& context, GLint internal_format) {
  const Functions& gl = context.functions();
  context.claim_framebuffers();
  context.claim_transfers();
  context.claim_texture_units(1);

  GLuint texture = 0;
  gl.GenTextures(1, &texture);
  gl.BindTexture(GL_TEXTURE_2D, texture);
  gl.TexImage2D(GL_TEXTURE_2D, 0, internal_format, 1, 1, 0, GL_RGBA, GL_FLOAT, nullptr);
  GLuint framebuffer = 0;
  gl.GenFramebuffers(1, &framebuffer);
  gl.BindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  gl.FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
  const bool is_complete = gl.CheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
  gl.DeleteFramebuffers(1, &framebuffer);
  gl.DeleteTextures(1, &texture);
  context.check_errors("testing for float targets");
  return is_complete;
}

Limits find_limits(Context& context, const Limits& caps) {
  const Functions& gl = context.functions();
  const auto get = [&](GLenum name) { return get_integer(gl, name); };
  std::array<GLint, 2> viewport{};
  gl.GetIntegerv(GL_MAX_VIEWPORT_DIMS, viewport.data());

  Limits limits{
      .texture_size = std::min({get(GL_MAX_TEXTURE_SIZE), viewport[0], viewport[1]}),
      .array_layers = get(GL_MAX_ARRAY_TEXTURE_LAYERS),
      .texture_units = get(GL_MAX_TEXTURE_IMAGE_UNITS),
      .draw_buffers = std::min(get(GL_MAX_DRAW_BUFFERS), get(GL_MAX_COLOR_ATTACHMENTS)),
      .uniform_vectors = get(GL_MAX_FRAGMENT_UNIFORM_COMPONENTS) / 4,
      .group_invocations = 0,
      .shared_memory_bytes = 0,
      .image_units = 0,
      .compute = caps.compute && has_compute(gl),
      .float32_targets = caps.float32_targets && can_render_to(context, GL_RGBA32F),
      .float16_targets = caps.float16_targets && can_render_to(context, GL_RGBA16F),
  };
  if (limits.compute) {
    limits.texture_units = std::min(limits.texture_units, get(GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS));
    limits.uniform_vectors = std::min(limits.uniform_vectors, get(GL_MAX_COMPUTE_UNIFORM_COMPONENTS) / 4);
    GLint group_width = 0;  // Large groups are one row.
    gl.GetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0, &group_width);
    limits.group_invocations = std::min(group_width, get(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS));
    limits.shared_memory_bytes = get(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
    limits.image_units = std::min(get(GL_MAX_IMAGE_UNITS), get(GL_MAX_COMPUTE_IMAGE_UNIFORMS));
  }
  for (const LimitField& field : limit_fields) {
    limits.*field.value = std::min(limits.*field.value, caps.*field.value);
  }
  return limits;
}

void require_able(const DeviceInfo& device, const EngineOptions& options) {
  const Limits& limits = device.limits;
  if (!limits.float32_targets && !limits.float16_targets) {
    fail(ErrorCode::Unsupported,
         "{} has no float targets; Tessera needs ES 3.2, EXT_color_buffer_float or "
         "EXT_color_buffer_half_float",
         device.renderer);
  }
  if (options.precision == Precision::Float32 && !limits.float32_targets) {
    fail(ErrorCode::Unsupported, "{} has no float32 targets, which f32 precision needs; choose f16 precision",
         device.renderer);
  }
  if (options.precision == Precision::Float16 && !limits.float16_targets) {
    fail(ErrorCode::Unsupported, "{} has no float16 targets, which f16 precision needs; choose f32 precision",
         device.renderer);
  }
  if (options.stage == Stage::Compute && !limits.compute) {
    fail(ErrorCode::Unsupported,
         "the compute stage needs ES 3.1 or GL 4.3, and {}; choose the auto or fragment stage",
         options.limits.compute ? "the context is " + device.version : "the limits turn it off");
  }
}

bool has_timestamps(const Functions& gl) {
  if (gl.QueryCounter == nullptr) return false;
  GLint bits = 0;
  gl.GetQueryiv(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
  return bits > 0;
}

Features find_features(const Functions& gl) {
  return {
      .parallel_compile = gl.KHR_parallel_shader_compile != 0 || gl.ARB_parallel_shader_compile != 0,
      .program_binaries = gl.ProgramBinary != nullptr && get_integer(gl, GL_NUM_PROGRAM_BINARY_FORMATS) > 0,
      .timestamps = has_timestamps(gl),
      .texture_level_query = gl.GetTexLevelParameteriv != nullptr,
      .immutable_textures = gl.TexStorage2D != nullptr,
      .fragment_images = has_compute(gl) ? get_integer(gl, GL_MAX_FRAGMENT_IMAGE_UNIFORMS) : 0,
      .raw_srgb_writes = is_desktop(gl) || gl.EXT_sRGB_write_control != 0,
      .external_textures = !is_desktop(gl) && gl.OES_EGL_image_external_essl3 != 0,
      .float32_blending = is_desktop(gl) || gl.EXT_float_blend != 0,
  };
}

}  // namespace

void require_workable(const Limits& caps) {
  for (const LimitField& field : limit_fields) {
    // Without compute a device reports 0 for what only compute has, and such limits can serve as caps.
    const bool is_unused = !caps.compute && field.is_for_compute;
    require(is_unused || caps.*field.value >= field.least, "limits: {} is {}, but must be at least {}",
            field.name, caps.*field.value, field.least);
  }
}

DeviceInfo describe_device(Context& context, const EngineOptions& options) {
  const Functions& gl = context.functions();
  DeviceInfo device{
      .vendor = get_string(gl, GL_VENDOR),
      .renderer = get_string(gl, GL_RENDERER),
      .version = get_string(gl, GL_VERSION),
      .api = is_desktop(gl) ? Api::DesktopGl : Api::Gles,
      .major_version = get_integer(gl, GL_MAJOR_VERSION),
      .minor_version = get_integer(gl, GL_MINOR_VERSION),
      .limits = find_limits(context, options.limits),
  };
  const DeviceClass own_class = recognise(device).kind;
  device.software = own_class == DeviceClass::Software;
  device.device_class = options.device_class.value_or(own_class);
  device.pass_budget = options.pass_budget.value_or(rules_of(device.device_class).pass_budget);
  require_able(device, options);
  return device;
}

DeviceProfile profile_of(const Functions& gl, const DeviceInfo& device, const EngineOptions& options) {
  Choices choices = choices_of(options);
  choices.favours_planes = is_webgl(device.version);
  return {.kind = device.device_class,
          .limits = device.limits,
          .dialect = device.api == Api::Gles ? glsl::Dialect::Es : glsl::Dialect::Desktop,
          .features = find_features(gl),
          // These follow the driver, whatever class it is planned as.
          .quirks = recognise(device).quirks,
          .choices = choices};
}

}  // namespace tessera::gl
