#pragma once

#include <compare>
#include <map>
#include <vector>

#include <tessera/views.hpp>

#include "engine/gl/context.hpp"

namespace tessera::detail {

/// A layer of a texture's level 0, as a colour attachment.
struct Attachment {
  GLuint texture = 0;
  GLenum target = GL_TEXTURE_2D;
  int layer = 0;
  auto operator<=>(const Attachment&) const = default;
};

/// The engine's framebuffers, vertex array and sampler. All members are called inside `Context::call`.
class PipelineState {
 public:
  explicit PipelineState(gl::Context& context) : context_(context), gl_(context.functions()) {}

  /// Binds a texture with the engine's own sampler, so that the texture's filters do not matter.
  void bind_input(int unit, GLenum target, GLuint texture);

  /// Binds the framebuffer of these textures of the engine's, which is made on first use. A tiled GPU may
  /// flush when an attachment changes, so none ever does.
  void bind_targets(const std::vector<Attachment>& attachments);
  /// Deletes the framebuffers of a texture, which would keep its memory.
  void forget(GLuint texture);
  /// Binds a framebuffer that holds this texture until the next such call, for a read or a host's texture.
  void bind_briefly(const Attachment& attachment);

  /// Says that what the bound framebuffer's first `count` attachments hold is not needed.
  void invalidate(int count);
  void draw(const Rect& area);
  /// The same, but over what is there, with premultiplied colours. With `in_linear_light`, GL decodes and
  /// encodes an sRGB target.
  void draw_over(const Rect& area, bool in_linear_light);
  /// Adds these points of a vertex shader to the area, which is cleared before point 0.
  void add_points(const Rect& area, int first, int count);
  /// Leaves no texture of the host's attached.
  void end_call();

  /// Makes the objects, unless they exist.
  void create_objects();
  void free_objects();

 private:
  void aim_at(const Rect& area);
  void attach(int index, const Attachment& attachment);

  gl::Context& context_;
  const gl::Functions& gl_;
  std::map<std::vector<Attachment>, GLuint> framebuffers_;
  GLuint brief_framebuffer_ = 0;
  bool has_brief_attachment_ = false;
  GLuint vertex_array_ = 0;
  GLuint sampler_ = 0;
  int units_with_sampler_ = 0;
};

}  // namespace tessera::detail
