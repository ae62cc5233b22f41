#pragma once

// EGL, loaded at run time, so that a program that only attaches does not need it.

#define EGL_NO_PLATFORM_SPECIFIC_TYPES
#include <glad/egl.h>

#include "engine/gl/functions.hpp"
#include "engine/gl/library.hpp"
#include "tex_util/require.hpp"

namespace tessera::gl {

/// EGL's entry points. Displays are never terminated, because that would end every other user's contexts too.
struct Egl {
  Egl() {
    // Android and some vendors give it no version. On Windows and macOS it is ANGLE's.
    const Library library = Library::load({"libEGL.so.1", "libEGL.so", "libEGL.dll", "libEGL.dylib"});
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = library.find<Function>(name);
      if (function == nullptr) {
        fail(ErrorCode::NoDevice, "no EGL device: cannot load {} from libEGL; install EGL and a driver",
             name);
      }
    };
    find(get_proc_address, "eglGetProcAddress");
    find(get_error, "eglGetError");
    find(query_string, "eglQueryString");
    find(get_display, "eglGetDisplay");
    find(initialize, "eglInitialize");
    find(query_api, "eglQueryAPI");
    find(bind_api, "eglBindAPI");
    find(choose_config, "eglChooseConfig");
    find(create_context, "eglCreateContext");
    find(destroy_context, "eglDestroyContext");
    find(create_pbuffer, "eglCreatePbufferSurface");
    find(destroy_surface, "eglDestroySurface");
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
  PFNEGLGETDISPLAYPROC get_display;
  PFNEGLINITIALIZEPROC initialize;
  PFNEGLQUERYAPIPROC query_api;
  PFNEGLBINDAPIPROC bind_api;
  PFNEGLCHOOSECONFIGPROC choose_config;
  PFNEGLCREATECONTEXTPROC create_context;
  PFNEGLDESTROYCONTEXTPROC destroy_context;
  PFNEGLCREATEPBUFFERSURFACEPROC create_pbuffer;
  PFNEGLDESTROYSURFACEPROC destroy_surface;
  PFNEGLMAKECURRENTPROC make_current;
  PFNEGLGETCURRENTCONTEXTPROC current_context;
  PFNEGLGETCURRENTDISPLAYPROC current_display;
  PFNEGLGETCURRENTSURFACEPROC current_surface;
};

}  // namespace tessera::gl
