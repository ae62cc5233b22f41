#pragma once

// The few GL objects that the viewer owns. They need its context current, also to be destroyed.

#include <GLES3/gl3.h>

#include <glm/ext/vector_int2.hpp>
#include <string>

#include <tessera/array.hpp>

namespace tessera::viewer {

/// A 2D texture with the nearest filter. It is left bound to the active unit.
class Texture {
 public:
  /// Throws if the device cannot hold it.
  Texture(GLenum format, glm::ivec2 size);
  ~Texture() { glDeleteTextures(1, &name_); }
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;

  [[nodiscard]] GLuint name() const { return name_; }
  [[nodiscard]] glm::ivec2 size() const { return size_; }

 private:
  GLuint name_ = 0;
  glm::ivec2 size_;
};

/// Sends drawing to a texture while it lives, and then to the window.
class RenderScope {
 public:
  explicit RenderScope(const Texture& target);
  ~RenderScope() { glDeleteFramebuffers(1, &framebuffer_); }
  RenderScope(const RenderScope&) = delete;
  RenderScope& operator=(const RenderScope&) = delete;

  /// Of an RGBA8 target: uint8 [H, W, 4], from GL's row 0. Blocks.
  [[nodiscard]] Array read() const;

 private:
  GLuint framebuffer_ = 0;
  glm::ivec2 size_;
};

/// A fragment shader that covers its target.
class Program {
 public:
  explicit Program(const std::string& fragment_source);
  ~Program() { glDeleteProgram(name_); }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  void use() const { glUseProgram(name_); }
  [[nodiscard]] GLint operator[](const char* uniform) const { return glGetUniformLocation(name_, uniform); }

 private:
  GLuint name_;
};

}  // namespace tessera::viewer
