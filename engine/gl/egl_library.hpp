#pragma once

// EGL, loaded at run time, so that a program that only attaches does not need it.

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>

#include <string>

#include "tex_util/require.hpp"

namespace tessera::gl {

class Library {
 public:
  Library(const char* name, int flags) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL | flags)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    if (handle_ != nullptr) dlclose(handle_);
  }

  template <class Function>
  [[nodiscard]] Function find(const char* name) const {
    return handle_ != nullptr ? reinterpret_cast<Function>(dlsym(handle_, name)) : nullptr;
  }

 private:
  void* handle_;
};

/// EGL's entry points. Displays are never terminated, because that would end every other user's contexts too,
/// so the library stays loaded for good.
struct Egl {
  Egl() {
    const Library library("libEGL.so.1", RTLD_NODELETE);
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = library.find<Function>(name);
      if (function == nullptr) {
        fail(ErrorCode::NoDevice, "no EGL device: cannot load {} from libEGL.so.1; install EGL and a driver",
             name);
      }
    };
    find(get_proc_address, "eglGetProcAddress");
    find(get_error, "eglGetError");
    find(query_string, "eglQueryString");
    find(initialize, "eglInitialize");
    find(query_api, "eglQueryAPI");
    find(bind_api, "eglBindAPI");
    find(choose_config, "eglChooseConfig");
    find(create_context, "eglCreateContext");
    find(destroy_context, "eglDestroyContext");
    find(make_current, "eglMakeCurrent");
    find(current_context, "eglGetCurrentContext");
    find(current_display, "eglGetCurrentDisplay");
    find(current_surface, "eglGetCurrentSurface");
  }

  template <class Function>
  [[nodiscard]] Function extension(const char* name) const {
    return reinterpret_cast<Function>(get_proc_address(name));
  }

  PFNEGLGETPROCADDRESSPROC get_proc_address;
  PFNEGLGETERRORPROC get_error;
  PFNEGLQUERYSTRINGPROC query_string;
  PFNEGLINITIALIZEPROC initialize;
  PFNEGLQUERYAPIPROC query_api;
  PFNEGLBINDAPIPROC bind_api;
  PFNEGLCHOOSECONFIGPROC choose_config;
  PFNEGLCREATECONTEXTPROC create_context;
  PFNEGLDESTROYCONTEXTPROC destroy_context;
  PFNEGLMAKECURRENTPROC make_current;
  PFNEGLGETCURRENTCONTEXTPROC current_context;
  PFNEGLGETCURRENTDISPLAYPROC current_display;
  PFNEGLGETCURRENTSURFACEPROC current_surface;
};

inline bool has_extension(const char* extensions, const std::string& name) {
  return extensions != nullptr && fmt::format(" {} ", extensions).find(" " + name + " ") != std::string::npos;
}

}  // namespace tessera::gl
