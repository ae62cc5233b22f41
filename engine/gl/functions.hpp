#pragma once

#include <glad/gl.h>

#include <functional>
#include <string_view>

#include <tessera/options.hpp>

namespace tessera::gl {

using Functions = TesseraGlFunctions;
using Loader = std::function<HostContext::Function(const char* name)>;

/// The table of the current context. What an extension offers is also found under its core name, and what the
/// context lacks is null. Throws if there is no context, or one older than ES 3.0 or GL 3.3.
Functions load_functions(const Loader& hosts_loader);

/// Whether a list that GL or EGL gave, which may be null, has this word.
bool has_extension(const char* extensions, std::string_view name);

inline bool is_desktop(const Functions& gl) { return gl.VERSION_3_3 != 0; }

inline GLint get_integer(const Functions& gl, GLenum name) {
  GLint value = 0;
  gl.GetIntegerv(name, &value);
  return value;
}

/// The object that is bound at `binding`.
inline GLuint get_name(const Functions& gl, GLenum binding) {
  return static_cast<GLuint>(get_integer(gl, binding));
}

inline const char* get_string(const Functions& gl, GLenum name) {
  const GLubyte* text = gl.GetString(name);
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

/// Whether a GL_VERSION is that of OpenGL ES on top of WebGL, as in "OpenGL ES 3.0 (WebGL 2.0)".
inline bool is_webgl(std::string_view version) { return version.find("WebGL") != std::string_view::npos; }

}  // namespace tessera::gl
