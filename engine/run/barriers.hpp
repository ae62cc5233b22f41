#pragma once

// GL orders draws and transfers by itself, but not what shaders do with images. This finds the uses of a
// texture that need a barrier first. It makes no GL call.

#include <array>
#include <cstdint>

#include "engine/gl/functions.hpp"

namespace tessera::detail {

/// The last commands that used a texture in each way, by their number.
struct Hazards {
  std::uint64_t stored = 0;     ///< Wrote it as an image.
  std::uint64_t unordered = 0;  ///< Used it in a dispatch, or as an image.
  std::uint64_t used = 0;
};

/// Before each command, tell it of every texture that the command uses, and issue what `take` then returns.
/// `how` is the barrier bit that GL names for that kind of use.
class Barriers {
 public:
  void will_read(Hazards& texture, GLbitfield how, bool in_dispatch = false);
  void will_write(Hazards& texture, GLbitfield how);
  /// The bits that the command needs, or 0.
  [[nodiscard]] GLbitfield take();
  /// The bits that make every store so far visible to any use, or 0.
  [[nodiscard]] GLbitfield take_all();

  /// Stands for all of the host's textures.
  [[nodiscard]] Hazards& host_textures() { return host_textures_; }
  /// Until the next call the host may read any texture that it has, or that was lent to it.
  void yield_to_host() { last_host_use_ = command_++; }

 private:
  static constexpr std::array<GLbitfield, 4> kinds{GL_TEXTURE_FETCH_BARRIER_BIT,
                                                   GL_SHADER_IMAGE_ACCESS_BARRIER_BIT,
                                                   GL_FRAMEBUFFER_BARRIER_BIT, GL_TEXTURE_UPDATE_BARRIER_BIT};
  void await(std::uint64_t command, GLbitfield how);

  std::uint64_t command_ = 2;  ///< The next one.
  std::uint64_t last_host_use_ = 1;
  std::uint64_t last_store_ = 0;
  std::array<std::uint64_t, kinds.size()> awaited_{};  ///< The last command before a barrier of each kind.
  GLbitfield needed_ = 0;
  Hazards host_textures_;
};

inline void issue(const gl::Functions& gl, GLbitfield barriers) {
  if (barriers != 0) gl.MemoryBarrier(barriers);
}

}  // namespace tessera::detail
