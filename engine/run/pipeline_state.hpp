#pragma once

#include <span>

#include "engine/gl/context.hpp"

namespace tessera::detail {

/// A level and layer of a texture, as a colour attachment.
struct Attachment {
  GLuint texture = 0;
  GLenum target = GL_TEXTURE_2D;
  int layer = 0;
};

/// The engine's one framebuffer, vertex array and sampler. All members are called inside `Context::call`.
class PipelineState {
 public:
  explicit PipelineState(gl::Context& context) : context_(context), gl_(context.functions()) {}

  /// Binds a texture with the engine's own sampler, so that the texture's filters do not matter.
  void bind_input(int unit, GLenum target, GLuint texture);
  /// Binds the engine's framebuffer for drawing and reading, with just these attachments.
  void attach(std::span<const Attachment> attachments);
  void draw(int x, int y, int width, int height);
  /// Leaves no texture attached.
  void end_call();

  /// Makes the objects, unless they exist.
  void create_objects();
  void free_objects();

 private:
  gl::Context& context_;
  const gl::Functions& gl_;
  GLuint framebuffer_ = 0;
  GLuint vertex_array_ = 0;
  GLuint sampler_ = 0;
  int attachment_count_ = 0;
  int draw_buffer_count_ = 1;
  int units_with_sampler_ = 0;
};

}  // namespace tessera::detail
