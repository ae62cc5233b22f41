// Preloaded, this makes Mesa's EGL look like a vendor's on a board. Words in $BOARD say what it is like:
//
//   gbm       its only display is on a GBM device; otherwise it has only the default one
//   pbuffer   a context needs a config and a surface
//   old       EGL 1.4, in a library with no version: no attributes for contexts, and no core functions

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

int board_gbm_device = 0;

bool board_is(std::string_view word) {
  const char* words = std::getenv("BOARD");
  return words != nullptr && std::string_view(words).find(word) != std::string_view::npos;
}

#define NEXT(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

EGLDisplay mesas_display() {
  return NEXT(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
}

EGLDisplay platform_display(EGLenum platform, void* native, const EGLint* /*attributes*/) {
  return platform == EGL_PLATFORM_GBM_KHR && native == &board_gbm_device ? mesas_display() : EGL_NO_DISPLAY;
}

}  // namespace

extern "C" {

const char* eglQueryString(EGLDisplay dpy, EGLint name) {
  if (name == EGL_EXTENSIONS && dpy == EGL_NO_DISPLAY)
    return board_is("gbm") ? "EGL_EXT_platform_base EGL_KHR_platform_gbm" : nullptr;
  return name == EGL_EXTENSIONS && board_is("pbuffer") ? "" : NEXT(eglQueryString)(dpy, name);
}

EGLDisplay eglGetDisplay(EGLNativeDisplayType /*display_id*/) {
  return board_is("gbm") ? EGL_NO_DISPLAY : mesas_display();
}

EGLContext eglCreateContext(EGLDisplay dpy, EGLConfig config, EGLContext share_context,
                            const EGLint* attrib_list) {
  if ((board_is("pbuffer") && config == nullptr) || (board_is("old") && attrib_list[2] != EGL_NONE))
    return EGL_NO_CONTEXT;
  return NEXT(eglCreateContext)(dpy, config, share_context, attrib_list);
}

EGLBoolean eglMakeCurrent(EGLDisplay dpy, EGLSurface draw, EGLSurface read, EGLContext ctx) {
  if (board_is("pbuffer") && ctx != EGL_NO_CONTEXT && draw == EGL_NO_SURFACE) return EGL_FALSE;
  return NEXT(eglMakeCurrent)(dpy, draw, read, ctx);
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char* procname) {
  const std::string_view name = procname;
  if (name == "eglGetPlatformDisplayEXT" && board_is("gbm"))
    return reinterpret_cast<__eglMustCastToProperFunctionPointerType>(platform_display);
  const bool is_core =
      !name.ends_with("EXT") && !name.ends_with("KHR") && !name.ends_with("OES") && !name.ends_with("NV");
  return name.starts_with("egl") || (board_is("old") && is_core) ? nullptr
                                                                 : NEXT(eglGetProcAddress)(procname);
}

void* gbm_create_device(int /*descriptor*/) { return &board_gbm_device; }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the header's are reserved.
std::FILE* fopen64(const char* path, const char* mode) {
  return NEXT(fopen64)(std::string_view(path) == "/dev/dri/renderD129" ? "/dev/null" : path, mode);
}

/// The engine looks functions up in the library that it opens. This one links libEGL, so the rest is found
/// there.
void* dlopen(const char* file, int mode) {
  const std::string_view name = file != nullptr ? file : "";
  if (name == "libEGL.so.1" && board_is("old")) return nullptr;
  Dl_info self{};
  if ((name.starts_with("libEGL.so") || name == "libgbm.so.1") && dladdr(&board_gbm_device, &self) != 0)
    file = self.dli_fname;
  return NEXT(dlopen)(file, mode);
}

}  // extern "C"
