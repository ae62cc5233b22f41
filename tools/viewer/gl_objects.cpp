#include "tools/viewer/gl_objects.hpp"

#include <fmt/core.h>

#include <array>

#include <tessera/error.hpp>

namespace tessera::viewer {
namespace {

constexpr const char* covering_triangle = R"(#version 300 es
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); })";

/// Returns the compiler's log.
std::string attach(GLuint program, GLenum stage, const char* source) {
  const GLuint shader = glCreateShader(stage);
  glShaderSource(shader, 1, &source, nullptr);
  glCompileShader(shader);
  std::array<char, 2048> log{};
  glGetShaderInfoLog(shader, log.size(), nullptr, log.data());
  glAttachShader(program, shader);
  glDeleteShader(shader);
  return log.data();
}

}  // namespace

Texture::Texture(GLenum format, glm::ivec2 size) : size_(size) {
  glGenTextures(1, &name_);
  glBindTexture(GL_TEXTURE_2D, name_);
  glTexStorage2D(GL_TEXTURE_2D, 1, format, size.x, size.y);
  GLint allocated = GL_FALSE;
  glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_IMMUTABLE_FORMAT, &allocated);
  if (allocated == GL_FALSE) {
    glGetError();
    glDeleteTextures(1, &name_);
    throw Error(ErrorCode::OutOfMemory,
                fmt::format("this device cannot hold a picture of {}x{} pixels", size.x, size.y));
  }
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

RenderScope::RenderScope(const Texture& target) : size_(target.size()) {
  glGenFramebuffers(1, &framebuffer_);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer_);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, target.name(), 0);
  if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
    glDeleteFramebuffers(1, &framebuffer_);
    throw Error(ErrorCode::Unsupported,
                "the viewer needs a device that renders to float32 textures (EXT_color_buffer_float)");
  }
  glViewport(0, 0, size_.x, size_.y);
}

Array RenderScope::read() const {
  Array pixels = Array::zeros({size_.y, size_.x, 4}, DType::UInt8);
  glReadPixels(0, 0, size_.x, size_.y, GL_RGBA, GL_UNSIGNED_BYTE, pixels.bytes.data());
  return pixels;
}

Program::Program(const std::string& fragment_source) : name_(glCreateProgram()) {
  attach(name_, GL_VERTEX_SHADER, covering_triangle);
  const std::string log = attach(name_, GL_FRAGMENT_SHADER, fragment_source.c_str());
  glLinkProgram(name_);
  GLint linked = GL_FALSE;
  glGetProgramiv(name_, GL_LINK_STATUS, &linked);
  if (linked == GL_FALSE) {
    glDeleteProgram(name_);
    throw Error(ErrorCode::ShaderCompile, "the driver rejected one of the viewer's own shaders: " + log);
  }
}

}  // namespace tessera::viewer
