#include "tests/embedding/hostile_state.hpp"

#include <algorithm>
#include <array>

#include "tests/embedding/host.hpp"

namespace tessera::testing {
namespace {

constexpr GLuint texture_units = 16;
constexpr GLuint draw_buffers = 4;

GLuint count_image_units() {
  GLint count = 0;
  glGetIntegerv(GL_MAX_IMAGE_UNITS, &count);
  return std::min(count, 24);
}

/// Which state the current context has.
struct Has {
  bool desktop = is_desktop_gl();
  bool compatibility = desktop && has_extension("GL_ARB_compatibility");
  GLuint image_units = has_version(31, 42) ? count_image_units() : 0;
  bool sample_mask = has_version(31, 32);
  bool blending_by_buffer = has_version(32, 30) || has_extension("GL_OES_draw_buffers_indexed");
  bool viewports = has_extension("GL_ARB_viewport_array");
  bool srgb_switch = desktop || has_extension("GL_EXT_sRGB_write_control");
  bool clip_distances = desktop || has_extension("GL_EXT_clip_cull_distance");
  bool clip_control = has_extension("GL_ARB_clip_control") || has_extension("GL_EXT_clip_control");
  bool query_buffer = has_extension("GL_ARB_query_buffer_object");
  bool pack_invert = has_extension("GL_MESA_pack_invert");
};

GLuint bind_new_buffer(GLenum target) {
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(target, buffer);
  glBufferData(target, 256, nullptr, GL_STATIC_DRAW);
  return buffer;
}

void bind_hostile_objects(const Has& has) {
  const TextureView texture = make_texture(PixelFormat::Rgba8, 2, 2, {}, Storage::Immutable);
  const FramebufferView drawn = make_framebuffer(make_texture(PixelFormat::Rgba8, 2, 2));
  const FramebufferView read = make_framebuffer(make_texture(PixelFormat::Rgba8, 2, 2));
  glBindFramebuffer(GL_DRAW_FRAMEBUFFER, drawn.name);
  glBindFramebuffer(GL_READ_FRAMEBUFFER, read.name);
  const std::array<GLenum, 2> second_only{GL_NONE, GL_COLOR_ATTACHMENT1};
  glDrawBuffers(2, second_only.data());
  glReadBuffer(GL_NONE);

  for (GLuint unit = 0; unit < texture_units; ++unit) {
    std::array<GLuint, 2> textures{};
    glGenTextures(2, textures.data());
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindTexture(GL_TEXTURE_2D, textures[0]);
    glBindTexture(GL_TEXTURE_2D_ARRAY, textures[1]);
    GLuint sampler = 0;
    glGenSamplers(1, &sampler);
    glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    glBindSampler(unit, sampler);
  }
  glActiveTexture(GL_TEXTURE13);
  for (GLuint unit = 0; unit < has.image_units; ++unit) {
    glBindImageTexture(unit, texture.name, 0, GL_FALSE, 0, GL_READ_ONLY, GL_RGBA8UI);
  }

  GLuint vertex_array = 0;
  glGenVertexArrays(1, &vertex_array);
  glBindVertexArray(vertex_array);
  glEnableVertexAttribArray(0);
  bind_new_buffer(GL_ARRAY_BUFFER);
  bind_new_buffer(GL_COPY_READ_BUFFER);
  bind_new_buffer(GL_COPY_WRITE_BUFFER);
  glBindBufferRange(GL_UNIFORM_BUFFER, 0, bind_new_buffer(GL_UNIFORM_BUFFER), 0, 16);
  bind_new_buffer(GL_UNIFORM_BUFFER);
  if (has.query_buffer) bind_new_buffer(GL_QUERY_BUFFER);

  glUseProgram(make_host_program());
  glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, bind_new_buffer(GL_TRANSFORM_FEEDBACK_BUFFER));
  glBeginTransformFeedback(GL_POINTS);
}

void spoil_drawing(const Has& has) {
  for (const GLenum name :
       {GL_SCISSOR_TEST, GL_BLEND, GL_CULL_FACE, GL_DITHER, GL_DEPTH_TEST, GL_STENCIL_TEST,
        GL_RASTERIZER_DISCARD, GL_SAMPLE_COVERAGE, GL_SAMPLE_ALPHA_TO_COVERAGE}) {
    glEnable(name);
  }
  glViewport(1, 2, 3, 1);
  glScissor(0, 0, 0, 0);
  glBlendFuncSeparate(GL_ZERO, GL_ONE, GL_DST_ALPHA, GL_SRC_COLOR);
  glBlendEquationSeparate(GL_MIN, GL_FUNC_SUBTRACT);
  glColorMask(GL_FALSE, GL_TRUE, GL_FALSE, GL_FALSE);
  glCullFace(GL_FRONT_AND_BACK);
  glDepthFunc(GL_NEVER);
  glStencilFunc(GL_NEVER, 1, 1);
  glSampleCoverage(0, GL_FALSE);
  glClearColor(0.25F, 0.5F, 0.75F, 1);
  if (has.blending_by_buffer) {
    glDisablei(GL_BLEND, 2);
    glColorMaski(1, GL_FALSE, GL_FALSE, GL_TRUE, GL_FALSE);
  }
  if (has.viewports) {
    glViewportIndexedf(1, 0.5F, 6, 7, 8);
    glDisablei(GL_SCISSOR_TEST, 1);
  }
  if (has.sample_mask) {
    glEnable(GL_SAMPLE_MASK);
    glSampleMaski(0, 0);
  }
  if (has.srgb_switch) glEnable(GL_FRAMEBUFFER_SRGB);
  if (has.clip_distances) {
    glEnable(GL_CLIP_DISTANCE0);
    glEnable(GL_CLIP_DISTANCE5);
  }
  if (has.clip_control) {
    reinterpret_cast<PFNGLCLIPCONTROLPROC>(Host::load(has.desktop ? "glClipControl" : "glClipControlEXT"))(
        GL_UPPER_LEFT, GL_ZERO_TO_ONE);
  }
  if (has.desktop) {
    glPolygonMode(GL_FRONT_AND_BACK, GL_LINE);
    glEnable(GL_POLYGON_SMOOTH);
    glPointSize(5);
    glEnable(GL_SAMPLE_ALPHA_TO_ONE);
    glEnable(GL_COLOR_LOGIC_OP);
    glLogicOp(GL_INVERT);
  }
  if (has.compatibility) {
    glPolygonMode(GL_BACK, GL_POINT);
    glEnable(GL_POINT_SMOOTH);
    glEnable(GL_ALPHA_TEST);
    glAlphaFunc(GL_NEVER, 0);
    glEnable(GL_POLYGON_STIPPLE);
    glPolygonStipple(std::array<GLubyte, 128>{}.data());
    glClampColor(GL_CLAMP_FRAGMENT_COLOR, GL_TRUE);
  }
}

void spoil_transfers(const Has& has) {
  bind_new_buffer(GL_PIXEL_PACK_BUFFER);
  bind_new_buffer(GL_PIXEL_UNPACK_BUFFER);
  glPixelStorei(GL_PACK_ALIGNMENT, 8);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 8);
  GLint count = 40;
  for (const GLenum name :
       {GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS, GL_UNPACK_ROW_LENGTH,
        GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES}) {
    glPixelStorei(name, --count);
  }
  if (has.pack_invert) glPixelStorei(GL_PACK_INVERT_MESA, GL_TRUE);
  if (has.desktop) {
    glPixelStorei(GL_PACK_SWAP_BYTES, GL_TRUE);
    glPixelStorei(GL_UNPACK_SWAP_BYTES, GL_TRUE);
    glClampColor(GL_CLAMP_READ_COLOR, GL_TRUE);
  }
  if (has.compatibility) {
    glPixelTransferf(GL_RED_SCALE, 0.25F);
    glPixelTransferf(GL_GREEN_BIAS, 0.5F);
    glPixelTransferi(GL_MAP_COLOR, GL_TRUE);
  }
}

class Recorder {
 public:
  /// `names` is the text of `values`.
  void record(std::string_view names, const std::vector<GLenum>& values, int index, bool is_indexed) {
    for (const GLenum value : values) {
      const std::string_view name = names.substr(0, names.find(','));
      names.remove_prefix(std::min(names.size(), name.size() + 2));
      std::vector<float>& state = snapshot[std::string(name) + "[" + std::to_string(index) + "]"];
      if (value >= GL_CLIP_DISTANCE0 && value <= GL_CLIP_DISTANCE7) {
        state.push_back(glIsEnabled(value));
      } else if (!is_indexed) {
        state.resize(4);
        glGetFloatv(value, state.data());
      } else if (value == GL_BLEND || value == GL_SCISSOR_TEST) {
        state.push_back(glIsEnabledi(value, index));
      } else if (value == GL_VIEWPORT) {
        state.resize(4);
        glGetFloati_v(value, index, state.data());
      } else {
        std::array<GLint, 4> integers{};
        glGetIntegeri_v(value, index, integers.data());
        state.assign(integers.begin(), integers.end());
      }
    }
  }

  StateSnapshot snapshot;
};

#define RECORD(...) recorder.record(#__VA_ARGS__, {__VA_ARGS__}, -1, false)
#define RECORD_UNIT(unit, ...) recorder.record(#__VA_ARGS__, {__VA_ARGS__}, unit, false)
#define RECORD_INDEXED(index, ...) recorder.record(#__VA_ARGS__, {__VA_ARGS__}, index, true)

}  // namespace

unsigned make_host_program() {
  const GLuint program = glCreateProgram();
  for (const GLenum stage : {GL_VERTEX_SHADER, GL_FRAGMENT_SHADER}) {
    const std::array source{is_desktop_gl() ? "#version 330\n" : "#version 300 es\n",
                            stage == GL_VERTEX_SHADER
                                ? "out float kept; void main() { kept = 1.0; gl_Position = vec4(0); }"
                                : "void main() {}"};
    const GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 2, source.data(), nullptr);
    glCompileShader(shader);
    glAttachShader(program, shader);
  }
  const char* varying = "kept";
  glTransformFeedbackVaryings(program, 1, &varying, GL_INTERLEAVED_ATTRIBS);
  glLinkProgram(program);
  return program;
}

void set_hostile_state() {
  const Has has;
  bind_hostile_objects(has);
  spoil_drawing(has);
  spoil_transfers(has);
}

StateSnapshot snapshot_state() {
  const Has has;
  Recorder recorder;
  RECORD(GL_CURRENT_PROGRAM, GL_DRAW_FRAMEBUFFER_BINDING, GL_READ_FRAMEBUFFER_BINDING,
         GL_RENDERBUFFER_BINDING, GL_VERTEX_ARRAY_BINDING, GL_ACTIVE_TEXTURE, GL_ARRAY_BUFFER_BINDING,
         GL_COPY_READ_BUFFER_BINDING, GL_COPY_WRITE_BUFFER_BINDING, GL_UNIFORM_BUFFER_BINDING,
         GL_TRANSFORM_FEEDBACK_BUFFER_BINDING, GL_TRANSFORM_FEEDBACK_ACTIVE, GL_TRANSFORM_FEEDBACK_PAUSED,
         GL_DRAW_BUFFER0, GL_DRAW_BUFFER1, GL_READ_BUFFER);
  RECORD(GL_VIEWPORT, GL_SCISSOR_TEST, GL_SCISSOR_BOX, GL_BLEND, GL_BLEND_SRC_RGB, GL_BLEND_DST_RGB,
         GL_BLEND_SRC_ALPHA, GL_BLEND_DST_ALPHA, GL_BLEND_EQUATION_RGB, GL_BLEND_EQUATION_ALPHA,
         GL_COLOR_WRITEMASK, GL_CULL_FACE, GL_CULL_FACE_MODE, GL_DITHER, GL_DEPTH_TEST, GL_DEPTH_FUNC,
         GL_DEPTH_WRITEMASK, GL_STENCIL_TEST, GL_STENCIL_FUNC, GL_RASTERIZER_DISCARD, GL_SAMPLE_COVERAGE,
         GL_SAMPLE_COVERAGE_VALUE, GL_SAMPLE_ALPHA_TO_COVERAGE, GL_COLOR_CLEAR_VALUE);
  RECORD(GL_PIXEL_PACK_BUFFER_BINDING, GL_PIXEL_UNPACK_BUFFER_BINDING, GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH,
         GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS, GL_UNPACK_ALIGNMENT, GL_UNPACK_ROW_LENGTH,
         GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES);
  RECORD_INDEXED(0, GL_UNIFORM_BUFFER_BINDING, GL_TRANSFORM_FEEDBACK_BUFFER_BINDING);
  if (has.sample_mask) RECORD(GL_SAMPLE_MASK);
  if (has.srgb_switch) RECORD(GL_FRAMEBUFFER_SRGB);
  if (has.clip_distances) RECORD(GL_CLIP_DISTANCE0, GL_CLIP_DISTANCE1, GL_CLIP_DISTANCE5);
  if (has.clip_control) RECORD(GL_CLIP_ORIGIN, GL_CLIP_DEPTH_MODE);
  if (has.query_buffer) RECORD(GL_QUERY_BUFFER_BINDING);
  if (has.pack_invert) RECORD(GL_PACK_INVERT_MESA);
  if (has.desktop) {
    RECORD(GL_PROGRAM_POINT_SIZE, GL_POLYGON_MODE, GL_POLYGON_SMOOTH, GL_SAMPLE_ALPHA_TO_ONE,
           GL_COLOR_LOGIC_OP, GL_LOGIC_OP_MODE, GL_PACK_SWAP_BYTES, GL_UNPACK_SWAP_BYTES,
           GL_CLAMP_READ_COLOR);
  }
  if (has.compatibility) {
    RECORD(GL_POINT_SMOOTH, GL_ALPHA_TEST, GL_POLYGON_STIPPLE, GL_CLAMP_FRAGMENT_COLOR, GL_RED_SCALE,
           GL_GREEN_BIAS, GL_MAP_COLOR);
  }
  for (GLuint buffer = 0; has.blending_by_buffer && buffer < draw_buffers; ++buffer) {
    RECORD_INDEXED(buffer, GL_BLEND, GL_COLOR_WRITEMASK);
  }
  for (GLuint index = 0; has.viewports && index < 3; ++index)
    RECORD_INDEXED(index, GL_VIEWPORT, GL_SCISSOR_TEST);
  for (GLuint unit = 0; unit < has.image_units; ++unit) {
    RECORD_INDEXED(unit, GL_IMAGE_BINDING_NAME, GL_IMAGE_BINDING_LEVEL, GL_IMAGE_BINDING_LAYERED,
                   GL_IMAGE_BINDING_LAYER, GL_IMAGE_BINDING_ACCESS, GL_IMAGE_BINDING_FORMAT);
  }

  GLint active_texture = 0;
  glGetIntegerv(GL_ACTIVE_TEXTURE, &active_texture);
  for (GLuint unit = 0; unit < texture_units; ++unit) {
    glActiveTexture(GL_TEXTURE0 + unit);
    RECORD_UNIT(unit, GL_TEXTURE_BINDING_2D, GL_TEXTURE_BINDING_2D_ARRAY, GL_SAMPLER_BINDING);
  }
  glActiveTexture(active_texture);
  recorder.snapshot["glGetError"].push_back(static_cast<float>(glGetError()));
  return recorder.snapshot;
}

std::string changes(const StateSnapshot& before, const StateSnapshot& after) {
  std::string names;
  for (const auto& [name, value] : before) {
    if (after.at(name) != value) names += name + " ";
  }
  return names;
}

}  // namespace tessera::testing
