#include "engine/gl/host_state.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <utility>

namespace tessera::gl {
namespace {

void set_switch(const Functions& gl, GLenum name, GLint on) { (on != 0 ? gl.Enable : gl.Disable)(name); }

template <GLenum Name>
void set_indexed_switch(const Functions& gl, GLuint index, GLint on) {
  (on != 0 ? gl.Enablei : gl.Disablei)(Name, index);
}

constexpr GLint all_channels = 0b1111;

void set_color_mask(const Functions& gl, GLuint buffer, GLint channels) {
  const auto has = [&](int channel) { return static_cast<GLboolean>((channels >> channel) & 1); };
  if (gl.ColorMaski != nullptr) {
    gl.ColorMaski(buffer, has(0), has(1), has(2), has(3));
  } else {
    gl.ColorMask(has(0), has(1), has(2), has(3));
  }
}

GLint get_color_mask(const Functions& gl, GLuint buffer) {
  std::array<GLint, 4> mask{};
  if (gl.ColorMaski != nullptr) {
    gl.GetIntegeri_v(GL_COLOR_WRITEMASK, buffer, mask.data());
  } else {
    gl.GetIntegerv(GL_COLOR_WRITEMASK, mask.data());
  }
  GLint channels = 0;
  for (int channel = 0; channel < 4; ++channel) channels |= (mask[channel] != 0 ? 1 : 0) << channel;
  return channels;
}

void set_pixel_store(const Functions& gl, GLenum name, GLint value) { gl.PixelStorei(name, value); }

void set_pixel_transfer(const Functions& gl, GLenum name, GLint float_bits) {
  gl.PixelTransferf(name, std::bit_cast<GLfloat>(float_bits));
}

void set_clamp(const Functions& gl, GLenum name, GLint mode) { gl.ClampColor(name, mode); }

void set_polygon_mode(const Functions& gl, GLenum face, GLint mode) { gl.PolygonMode(face, mode); }

void set_clip_control(const Functions& gl, GLenum name, GLint value) {
  gl.ClipControl(name == GL_CLIP_ORIGIN ? value : get_integer(gl, GL_CLIP_ORIGIN),
                 name == GL_CLIP_DEPTH_MODE ? value : get_integer(gl, GL_CLIP_DEPTH_MODE));
}

void set_query_buffer(const Functions& gl, GLenum /*binding*/, GLint buffer) {
  gl.BindBuffer(GL_QUERY_BUFFER, buffer);
}

/// The host may have left a lent texture bound, which the engine has since freed. Binding that name would
/// make a new texture.
GLuint surviving(const Functions& gl, GLuint texture) {
  return texture != 0 && gl.IsTexture(texture) == GL_TRUE ? texture : 0;
}

}  // namespace

void HostState::survey() {
  const bool desktop = is_desktop(gl_);
  // A context that names no profile is older than they are, and has everything.
  is_compatibility_ = desktop &&
                      (get_integer(gl_, GL_CONTEXT_PROFILE_MASK) & GL_CONTEXT_CORE_PROFILE_BIT) == 0 &&
                      (get_integer(gl_, GL_CONTEXT_FLAGS) & GL_CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT) == 0;
  if (gl_.ColorMaski != nullptr) draw_buffers_ = get_name(gl_, GL_MAX_DRAW_BUFFERS);
  if (gl_.ViewportArrayv != nullptr) viewports_.resize(get_name(gl_, GL_MAX_VIEWPORTS));

  const auto switches = [&](bool exist, std::initializer_list<GLenum> names) {
    if (exist) switches_.insert(switches_.end(), names);
  };
  switches(true, {GL_CULL_FACE, GL_DEPTH_TEST, GL_STENCIL_TEST, GL_DITHER, GL_RASTERIZER_DISCARD,
                  GL_SAMPLE_COVERAGE, GL_SAMPLE_ALPHA_TO_COVERAGE});
  switches(gl_.ColorMaski == nullptr, {GL_BLEND});
  switches(viewports_.empty(), {GL_SCISSOR_TEST});
  switches(desktop || gl_.ES_VERSION_3_1 != 0, {GL_SAMPLE_MASK});
  switches(desktop || gl_.EXT_sRGB_write_control != 0, {GL_FRAMEBUFFER_SRGB});
  switches(desktop, {GL_COLOR_LOGIC_OP, GL_POLYGON_SMOOTH, GL_SAMPLE_ALPHA_TO_ONE});
  switches(gl_.EXT_depth_bounds_test != 0, {GL_DEPTH_BOUNDS_TEST_EXT});
  switches(is_compatibility_, {GL_ALPHA_TEST, GL_POLYGON_STIPPLE});
  if (desktop || gl_.EXT_clip_cull_distance != 0) {
    const GLuint distances = get_name(gl_, GL_MAX_CLIP_DISTANCES);
    for (GLuint index = 0; index < distances; ++index) switches_.push_back(GL_CLIP_DISTANCE0 + index);
  }

  const auto drawing = [&](bool exists, const Setting& neutral) {
    if (exists) drawing_settings_.push_back(neutral);
  };
  drawing(gl_.ClipControl != nullptr, {set_clip_control, GL_CLIP_ORIGIN, GL_LOWER_LEFT});
  drawing(gl_.ClipControl != nullptr, {set_clip_control, GL_CLIP_DEPTH_MODE, GL_NEGATIVE_ONE_TO_ONE});
  drawing(is_compatibility_, {set_clamp, GL_CLAMP_FRAGMENT_COLOR, GL_FIXED_ONLY});

  const auto transfers = [&](bool exist, Setter set, GLint neutral, std::initializer_list<GLenum> names) {
    if (!exist) return;
    for (const GLenum name : names) transfer_settings_.push_back({set, name, neutral});
  };
  transfers(true, set_pixel_store, 1, {GL_PACK_ALIGNMENT, GL_UNPACK_ALIGNMENT});
  transfers(true, set_pixel_store, 0,
            {GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS, GL_UNPACK_ROW_LENGTH,
             GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES});
  transfers(desktop, set_pixel_store, 0, {GL_PACK_SWAP_BYTES, GL_UNPACK_SWAP_BYTES});
  transfers(gl_.MESA_pack_invert != 0, set_pixel_store, 0, {GL_PACK_INVERT_MESA});
  transfers(gl_.ANGLE_pack_reverse_row_order != 0, set_pixel_store, 0, {GL_PACK_REVERSE_ROW_ORDER_ANGLE});
  constexpr GLenum unpack_flip_y = 0x9240;
  constexpr GLenum unpack_premultiply_alpha = 0x9241;
  transfers(is_webgl(get_string(gl_, GL_VERSION)), set_pixel_store, 0,
            {unpack_flip_y, unpack_premultiply_alpha});
  transfers(desktop, set_clamp, GL_FIXED_ONLY, {GL_CLAMP_READ_COLOR});
  transfers(gl_.VERSION_4_4 != 0 || gl_.ARB_query_buffer_object != 0, set_query_buffer, 0,
            {GL_QUERY_BUFFER_BINDING});
  transfers(is_compatibility_, set_pixel_transfer, std::bit_cast<GLint>(1.0F),
            {GL_RED_SCALE, GL_GREEN_SCALE, GL_BLUE_SCALE, GL_ALPHA_SCALE});
  transfers(is_compatibility_, set_pixel_transfer, std::bit_cast<GLint>(0.0F),
            {GL_RED_BIAS, GL_GREEN_BIAS, GL_BLUE_BIAS, GL_ALPHA_BIAS, GL_MAP_COLOR});
}

void HostState::change(const Setting& neutral, GLint found) {
  if (found == neutral.value) return;
  changed_.push_back({neutral.set, neutral.name, found});
  neutral.set(gl_, neutral.name, neutral.value);
}

void HostState::neutralise(const std::vector<Setting>& neutral_settings) {
  for (const Setting& neutral : neutral_settings) {
    if (neutral.set == set_pixel_transfer) {
      GLfloat found = 0;
      gl_.GetFloatv(neutral.name, &found);
      change(neutral, std::bit_cast<GLint>(found));
    } else {
      change(neutral, get_integer(gl_, neutral.name));
    }
  }
}

void HostState::claim_program() {
  claims_.program = true;
  active_texture_ = get_name(gl_, GL_ACTIVE_TEXTURE);
  program_ = get_name(gl_, GL_CURRENT_PROGRAM);

  // The program cannot change while transform feedback runs.
  paused_feedback_ = gl_.PauseTransformFeedback != nullptr &&
                     get_integer(gl_, GL_TRANSFORM_FEEDBACK_ACTIVE) != 0 &&
                     get_integer(gl_, GL_TRANSFORM_FEEDBACK_PAUSED) == 0;
  if (paused_feedback_) gl_.PauseTransformFeedback();

  // A program that the host has deleted lives only while it is in use. Being the active program of a pipeline
  // counts as use, even if that pipeline is never bound.
  if (program_ == 0 || gl_.ActiveShaderProgram == nullptr) return;
  GLint is_deleted = GL_FALSE;
  gl_.GetProgramiv(program_, GL_DELETE_STATUS, &is_deleted);
  if (is_deleted == GL_FALSE) return;
  gl_.GenProgramPipelines(1, &program_keeper_);
  gl_.ActiveShaderProgram(program_keeper_, program_);
}

void HostState::restore_program() {
  gl_.ActiveTexture(active_texture_);
  if (get_name(gl_, GL_CURRENT_PROGRAM) != program_) {
    // Mesa would count a program that directly replaces a compute program as in use for ever.
    gl_.UseProgram(0);
    if (program_ != 0 && gl_.IsProgram(program_) == GL_TRUE) gl_.UseProgram(program_);
  }
  if (program_keeper_ != 0) gl_.DeleteProgramPipelines(1, &program_keeper_);
  if (paused_feedback_) gl_.ResumeTransformFeedback();
}

void HostState::claim_framebuffers() {
  if (std::exchange(claims_.framebuffers, true)) return;
  draw_framebuffer_ = get_name(gl_, GL_DRAW_FRAMEBUFFER_BINDING);
  read_framebuffer_ = get_name(gl_, GL_READ_FRAMEBUFFER_BINDING);
}

void HostState::claim_drawing() {
  if (std::exchange(claims_.drawing, true)) return;
  claim_framebuffers();
  vertex_array_ = get_name(gl_, GL_VERTEX_ARRAY_BINDING);
  claim_viewports();
  for (const GLenum name : switches_) change({set_switch, name, GL_FALSE}, gl_.IsEnabled(name));
  neutralise(drawing_settings_);
  neutralise_draw_buffers();
  neutralise_polygon_mode();
}

void HostState::neutralise_draw_buffers() {
  for (GLuint buffer = 0; buffer < draw_buffers_; ++buffer) {
    change({set_color_mask, buffer, all_channels}, get_color_mask(gl_, buffer));
    if (gl_.ColorMaski == nullptr) continue;
    change({set_indexed_switch<GL_BLEND>, buffer, GL_FALSE}, gl_.IsEnabledi(GL_BLEND, buffer));
  }
}

void HostState::neutralise_polygon_mode() {
  if (gl_.PolygonMode == nullptr) return;
  std::array<GLint, 2> front_and_back{};
  gl_.GetIntegerv(GL_POLYGON_MODE, front_and_back.data());
  if (is_compatibility_) {
    change({set_polygon_mode, GL_FRONT, GL_FILL}, front_and_back[0]);
    change({set_polygon_mode, GL_BACK, GL_FILL}, front_and_back[1]);
  } else {
    change({set_polygon_mode, GL_FRONT_AND_BACK, GL_FILL}, front_and_back[0]);
  }
}

void HostState::claim_viewports() {
  if (viewports_.empty()) {
    gl_.GetIntegerv(GL_VIEWPORT, viewport_.data());
    return;
  }
  // glViewport overwrites them all, but the engine only draws through the first.
  for (GLuint index = 0; index < viewports_.size(); ++index) {
    gl_.GetFloati_v(GL_VIEWPORT, index, viewports_[index].data());
  }
  change({set_indexed_switch<GL_SCISSOR_TEST>, 0, GL_FALSE}, gl_.IsEnabledi(GL_SCISSOR_TEST, 0));
}

void HostState::restore_viewports() {
  if (viewports_.empty()) {
    gl_.Viewport(viewport_[0], viewport_[1], viewport_[2], viewport_[3]);
  } else {
    gl_.ViewportArrayv(0, static_cast<GLsizei>(viewports_.size()), viewports_.front().data());
  }
}

void HostState::set_scissor(bool is_on, const std::array<GLint, 4>& box) {
  if (viewports_.empty()) {
    set_switch(gl_, GL_SCISSOR_TEST, is_on ? 1 : 0);
    gl_.Scissor(box[0], box[1], box[2], box[3]);
  } else {
    set_indexed_switch<GL_SCISSOR_TEST>(gl_, 0, is_on ? 1 : 0);
    gl_.ScissorIndexedv(0, box.data());
  }
}

void HostState::scissor(const std::array<GLint, 4>& box) {
  if (!std::exchange(claims_.scissor, true)) gl_.GetIntegerv(GL_SCISSOR_BOX, scissor_box_.data());
  set_scissor(true, box);
}

void HostState::set_blending(bool is_on, const Blending& blending) {
  if (gl_.ColorMaski != nullptr) {
    set_indexed_switch<GL_BLEND>(gl_, 0, is_on ? 1 : 0);
  } else {
    set_switch(gl_, GL_BLEND, is_on ? 1 : 0);
  }
  const auto set = [&](auto for_one_buffer, auto for_all, auto... values) {
    gl_.BlendFuncSeparatei != nullptr ? for_one_buffer(0, values...) : for_all(values...);
  };
  const auto& [factors, equations] = blending;
  set(gl_.BlendFuncSeparatei, gl_.BlendFuncSeparate, factors[0], factors[1], factors[2], factors[3]);
  // The separate form refuses advanced equations, which are for both.
  if (equations[0] == equations[1]) {
    set(gl_.BlendEquationi, gl_.BlendEquation, equations[0]);
  } else {
    set(gl_.BlendEquationSeparatei, gl_.BlendEquationSeparate, equations[0], equations[1]);
  }
}

void HostState::blend(GLenum kept) {
  if (!std::exchange(claims_.blending, true)) {
    blending_ = {{get_name(gl_, GL_BLEND_SRC_RGB), get_name(gl_, GL_BLEND_DST_RGB),
                  get_name(gl_, GL_BLEND_SRC_ALPHA), get_name(gl_, GL_BLEND_DST_ALPHA)},
                 {get_name(gl_, GL_BLEND_EQUATION_RGB), get_name(gl_, GL_BLEND_EQUATION_ALPHA)}};
  }
  set_blending(kept != GL_ZERO, {{GL_ONE, kept, GL_ONE, kept}, {GL_FUNC_ADD, GL_FUNC_ADD}});
}

void HostState::claim_points() {
  if (is_desktop(gl_))
    change({set_switch, GL_PROGRAM_POINT_SIZE, GL_TRUE}, gl_.IsEnabled(GL_PROGRAM_POINT_SIZE));
  if (is_compatibility_) change({set_switch, GL_POINT_SMOOTH, GL_FALSE}, gl_.IsEnabled(GL_POINT_SMOOTH));
}

void HostState::claim_transfers() {
  if (std::exchange(claims_.transfers, true)) return;
  pack_buffer_ = get_name(gl_, GL_PIXEL_PACK_BUFFER_BINDING);
  unpack_buffer_ = get_name(gl_, GL_PIXEL_UNPACK_BUFFER_BINDING);
  if (pack_buffer_ != 0) gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
  if (unpack_buffer_ != 0) gl_.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
  neutralise(transfer_settings_);
}

void HostState::claim_texture_units(int count) {
  if (std::cmp_less_equal(count, texture_units_.size())) return;
  while (std::cmp_less(texture_units_.size(), count)) {
    gl_.ActiveTexture(GL_TEXTURE0 + texture_units_.size());
    texture_units_.push_back({get_name(gl_, GL_TEXTURE_BINDING_2D),
                              get_name(gl_, GL_TEXTURE_BINDING_2D_ARRAY), get_name(gl_, GL_SAMPLER_BINDING)});
  }
  gl_.ActiveTexture(GL_TEXTURE0);
}

void HostState::claim_binding(int unit, GLenum target) {
  const auto is_it = [&](const Binding& binding) { return binding.unit == unit && binding.target == target; };
  if (std::ranges::any_of(other_bindings_, is_it)) return;
  const GLenum query =
      target == GL_TEXTURE_RECTANGLE ? GL_TEXTURE_BINDING_RECTANGLE : GL_TEXTURE_BINDING_EXTERNAL_OES;
  other_bindings_.push_back({unit, target, get_name(gl_, query)});
}

void HostState::claim_image_units(int count) {
  while (std::cmp_less(image_units_.size(), count)) {
    const auto get = [&](GLenum name) {
      GLint value = 0;
      gl_.GetIntegeri_v(name, image_units_.size(), &value);
      return value;
    };
    ImageUnit unit{get(GL_IMAGE_BINDING_NAME),  get(GL_IMAGE_BINDING_LEVEL),  get(GL_IMAGE_BINDING_LAYERED),
                   get(GL_IMAGE_BINDING_LAYER), get(GL_IMAGE_BINDING_ACCESS), get(GL_IMAGE_BINDING_FORMAT)};
    // Some ES drivers give an empty unit the format that desktop GL starts with, and then refuse to bind it.
    if (!is_desktop(gl_) && unit.texture == 0 && unit.format == GL_R8) unit.format = GL_R32UI;
    image_units_.push_back(unit);
  }
}

void HostState::restore_units() {
  for (GLuint index = 0; index < texture_units_.size(); ++index) {
    const TextureUnit& unit = texture_units_[index];
    gl_.ActiveTexture(GL_TEXTURE0 + index);
    gl_.BindTexture(GL_TEXTURE_2D, surviving(gl_, unit.texture));
    gl_.BindTexture(GL_TEXTURE_2D_ARRAY, surviving(gl_, unit.array_texture));
    gl_.BindSampler(index, unit.sampler);
  }
  for (const auto& [unit, target, texture] : other_bindings_) {
    gl_.ActiveTexture(GL_TEXTURE0 + unit);
    gl_.BindTexture(target, texture);
  }
  for (GLuint index = 0; index < image_units_.size(); ++index) {
    const ImageUnit& unit = image_units_[index];
    gl_.BindImageTexture(index, surviving(gl_, unit.texture), unit.level, unit.layered, unit.layer,
                         unit.access, unit.format);
  }
}

void HostState::restore() {
  restore_units();
  if (claims_.scissor) set_scissor(false, scissor_box_);
  if (claims_.blending) set_blending(false, blending_);
  for (const Setting& setting : changed_) setting.set(gl_, setting.name, setting.value);
  if (claims_.transfers) {
    gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, pack_buffer_);
    gl_.BindBuffer(GL_PIXEL_UNPACK_BUFFER, unpack_buffer_);
  }
  if (claims_.drawing) {
    gl_.BindVertexArray(vertex_array_);
    restore_viewports();
  }
  if (claims_.framebuffers) {
    gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, draw_framebuffer_);
    gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, read_framebuffer_);
  }
  if (claims_.program) restore_program();
  forget();
}

void HostState::forget() {
  claims_ = {};
  program_keeper_ = 0;
  changed_.clear();
  texture_units_.clear();
  other_bindings_.clear();
  image_units_.clear();
}

}  // namespace tessera::gl
