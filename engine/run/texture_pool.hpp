#pragma once

#include <memory>

#include <tessera/engine.hpp>

#include "engine/gl/context.hpp"
#include "engine/plan/layouts.hpp"
#include "engine/run/barriers.hpp"
#include "engine/run/pipeline_state.hpp"

namespace tessera::detail {

inline GLenum target_of(const TextureSpec& spec) {
  return spec.is_array() ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D;
}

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
  mutable Hazards hazards;  ///< They go back to the pool with it.
};

/// Hands out textures within a memory budget. A texture comes back when its last owner drops it, on any
/// thread and with no GL call. The members are called inside `Context::call`, except `report`.
class TexturePool {
 public:
  TexturePool(gl::Context& context, PipelineState& pipeline, std::size_t budget_bytes);

  /// Its contents are arbitrary.
  std::shared_ptr<Texture> acquire(const TextureSpec& spec);
  /// Throws unless the budget has room for this much more.
  void require_room(std::uint64_t bytes) const;
  void free_idle();
  /// Also those that are in use.
  void free_all();
  void report(Statistics& statistics) const;

 private:
  struct Shelf;

  Texture create(const TextureSpec& spec);
  void make_room(std::uint64_t bytes);
  void free_oldest();

  gl::Context& context_;
  PipelineState& pipeline_;
  std::uint64_t budget_bytes_;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace tessera::detail
