#pragma once

#include <array>
#include <vector>

#include "engine/gl/functions.hpp"

namespace tessera::gl {

/// Saves the host's state as the engine claims it, makes it neutral, and puts it back. Nothing is remembered
/// from one call to the next. A query costs far less than a change, so only what is not neutral is changed.
/// `Context` documents the groups.
class HostState {
 public:
  explicit HostState(const Functions& gl) : gl_(gl) {}

  /// Asks the context which state it has. Comes before all else.
  void survey();

  /// The program, transform feedback and the active texture unit.
  void claim_program();
  void claim_framebuffers();
  void claim_drawing();
  void claim_transfers();
  void claim_texture_units(int count);
  void claim_binding(int unit, GLenum target);
  void claim_image_units(int count);
  void claim_points();
  void scissor(const std::array<GLint, 4>& box);
  void blend(GLenum kept);

  /// Puts back all that was claimed.
  void restore();
  /// Ends all claims and leaves their state neutral.
  void forget();

 private:
  /// Puts one setting to a value.
  using Setter = void (*)(const Functions& gl, GLenum name, GLint value);
  struct Setting {
    Setter set;
    GLenum name;
    GLint value;
  };
  struct TextureUnit {
    GLuint texture;
    GLuint array_texture;
    GLuint sampler;
  };
  struct Binding {
    int unit;
    GLenum target;
    GLuint texture;
  };
  struct ImageUnit {
    GLint texture, level, layered, layer, access, format;
  };
  struct Blending {
    std::array<GLenum, 4> factors;    ///< Source and destination, of colour and then of alpha.
    std::array<GLenum, 2> equations;  ///< Of colour and of alpha.
  };
  struct Claims {
    bool program = false;
    bool framebuffers = false;
    bool drawing = false;
    bool transfers = false;
    bool scissor = false;
    bool blending = false;
  };

  void change(const Setting& neutral, GLint found);
  void neutralise(const std::vector<Setting>& neutral_settings);
  void neutralise_draw_buffers();
  void neutralise_polygon_mode();
  void claim_viewports();
  void restore_viewports();
  void set_scissor(bool is_on, const std::array<GLint, 4>& box);
  void set_blending(bool is_on, const Blending& blending);
  void restore_units();
  void restore_program();

  const Functions& gl_;

  // What this context has.
  std::vector<GLenum> switches_;  ///< Each is neutral when disabled.
  std::vector<Setting> drawing_settings_;
  std::vector<Setting> transfer_settings_;
  bool is_compatibility_ = false;
  GLuint draw_buffers_ = 1;  ///< That have blending and a colour mask of their own.

  // What the host had.
  Claims claims_;
  std::vector<Setting> changed_;
  GLuint program_ = 0;
  GLuint program_keeper_ = 0;
  bool paused_feedback_ = false;
  GLenum active_texture_ = GL_TEXTURE0;
  GLuint draw_framebuffer_ = 0;
  GLuint read_framebuffer_ = 0;
  GLuint vertex_array_ = 0;
  GLuint pack_buffer_ = 0;
  GLuint unpack_buffer_ = 0;
  std::array<GLint, 4> viewport_{};
  std::vector<std::array<GLfloat, 4>> viewports_;  ///< Instead, where there are several.
  std::array<GLint, 4> scissor_box_{};
  Blending blending_{};  ///< Of draw buffer 0.
  std::vector<TextureUnit> texture_units_;
  std::vector<Binding> other_bindings_;
  std::vector<ImageUnit> image_units_;
};

}  // namespace tessera::gl
