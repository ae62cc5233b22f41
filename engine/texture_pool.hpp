#pragma once

#include <memory>

#include <tessera/engine.hpp>

#include "engine/gl/context.hpp"
#include "tex_util/placement.hpp"

namespace tessera::detail {

struct TextureSpec {
  Encoding encoding = Encoding::Float32;
  int channels = 4;
  TextureSize size;

  static TextureSpec of(const TextureLayout& layout);
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] GLenum target() const { return size.layers > 1 ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D; }
  bool operator==(const TextureSpec&) const = default;
};

/// How GL names an encoding: in a texture, and in host memory.
struct GlFormat {
  GLenum internal = 0;
  GLenum format = 0;
  GLenum type = 0;
};

GlFormat gl_format(Encoding encoding, int channels);

struct Texture {
  GLuint name = 0;
  TextureSpec spec;
};

/// Hands out textures within a memory budget. A texture comes back when its last owner drops it, on any
/// thread and with no GL call. The members are called inside `Context::call`, except `report`.
class TexturePool {
 public:
  TexturePool(gl::Context& context, std::size_t budget_bytes);

  /// Its contents are arbitrary.
  std::shared_ptr<Texture> acquire(const TextureSpec& spec);
  /// Throws unless the budget has room for this much more.
  void require_room(std::size_t bytes) const;
  void free_idle();
  /// Also those that are in use.
  void free_all();
  void report(Statistics& statistics) const;

 private:
  struct Shelf;

  Texture create(const TextureSpec& spec);
  void make_room(std::size_t bytes);
  void free_oldest();

  gl::Context& context_;
  std::size_t budget_bytes_;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace tessera::detail
