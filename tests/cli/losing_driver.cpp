// Preloaded, this stands in front of libEGL and reports a reset from readback number $LOST_AT_READBACK on.
// With $DROPS_NAN, its shaders take no number for NaN.

#include <EGL/egl.h>
#include <GLES3/gl32.h>
#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace {

using Function = __eglMustCastToProperFunctionPointerType;

long readbacks = 0;

bool is_lost() {
  const char* const moment = std::getenv("LOST_AT_READBACK");
  return moment != nullptr && readbacks >= std::atol(moment);
}

Function real(const char* name) {
  return reinterpret_cast<PFNEGLGETPROCADDRESSPROC>(dlsym(RTLD_NEXT, "eglGetProcAddress"))(name);
}

void read_pixels(GLint x, GLint y, GLsizei width, GLsizei height, GLenum format, GLenum type, void* out) {
  ++readbacks;
  if (!is_lost())
    reinterpret_cast<PFNGLREADPIXELSPROC>(real("glReadPixels"))(x, y, width, height, format, type, out);
}

void drop_nan(GLuint shader, GLsizei /*count*/, const GLchar* const* texts, const GLint* /*lengths*/) {
  std::string source = texts[0];
  const std::string_view test = "> 0x7F800000";
  if (const std::size_t at = source.find(test); at != std::string::npos)
    source.replace(at, test.size(), "< 0");
  const char* text = source.c_str();
  reinterpret_cast<PFNGLSHADERSOURCEPROC>(real("glShaderSource"))(shader, 1, &text, nullptr);
}

GLenum reset_status() { return is_lost() ? GL_UNKNOWN_CONTEXT_RESET : GL_NO_ERROR; }

}  // namespace

extern "C" Function eglGetProcAddress(const char* procname) {
  const std::string_view name = procname;
  if (name == "glReadPixels") return reinterpret_cast<Function>(read_pixels);
  if (name == "glShaderSource" && std::getenv("DROPS_NAN") != nullptr)
    return reinterpret_cast<Function>(drop_nan);
  if (name.starts_with("glGetGraphicsResetStatus")) return reinterpret_cast<Function>(reset_status);
  return real(procname);
}

/// The engine looks EGL up in the library that it opens. This one links libEGL, so the rest is found there.
extern "C" void* dlopen(const char* file, int mode) {
  Dl_info self{};
  if (file != nullptr && std::string_view(file) == "libEGL.so.1" && dladdr(&readbacks, &self) != 0)
    file = self.dli_fname;
  return reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"))(file, mode);
}
