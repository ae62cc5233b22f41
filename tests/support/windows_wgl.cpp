#include <array>

#include "tests/support/windows.hpp"

// Its macros would rename what is above.
#include <windows.h>

// These need its types.
#include <GL/gl.h>
#include <GL/wglext.h>

namespace tessera::testing {
namespace {

/// It leaves out OpenGL 1.1, which the engine has to find for itself.
HostContext::Function load_extension(const char* name) {
  return reinterpret_cast<HostContext::Function>(wglGetProcAddress(name));
}

class WglWindow : public GlWindow {
 public:
  explicit WglWindow(const WindowOptions& options) {
    const PIXELFORMATDESCRIPTOR wanted{.nSize = sizeof(PIXELFORMATDESCRIPTOR),
                                       .nVersion = 1,
                                       .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER,
                                       .cColorBits = 24,
                                       .cAlphaBits = 8,
                                       .cDepthBits = 24,
                                       .cStencilBits = 8};
    must(SetPixelFormat(device_, ChoosePixelFormat(device_, &wanted), &wanted), "SetPixelFormat");
    // Only with a context of the old kind can the function for the new kind be found.
    HGLRC old_kind = must(wglCreateContext(device_), "wglCreateContext");
    wglMakeCurrent(device_, old_kind);
    const auto create =
        reinterpret_cast<PFNWGLCREATECONTEXTATTRIBSARBPROC>(load_extension("wglCreateContextAttribsARB"));
    const int desktop_profile =
        options.compatibility ? WGL_CONTEXT_COMPATIBILITY_PROFILE_BIT_ARB : WGL_CONTEXT_CORE_PROFILE_BIT_ARB;
    // clang-format off
    const std::array attributes{
        WGL_CONTEXT_MAJOR_VERSION_ARB, 3, WGL_CONTEXT_MINOR_VERSION_ARB, options.es ? 0 : 3,
        WGL_CONTEXT_PROFILE_MASK_ARB, options.es ? WGL_CONTEXT_ES_PROFILE_BIT_EXT : desktop_profile, 0};
    // clang-format on
    context_ = must(create(device_, static_cast<HGLRC>(options.shared), attributes.data()),
                    "wglCreateContextAttribsARB");
    wglMakeCurrent(nullptr, nullptr);
    wglDeleteContext(old_kind);
  }
  ~WglWindow() override {
    wglDeleteContext(context_);
    ReleaseDC(window_, device_);
    DestroyWindow(window_);
  }

  void set_current(bool current) const override {
    wglMakeCurrent(current ? device_ : nullptr, current ? context_ : nullptr);
  }
  [[nodiscard]] void* context() const override { return context_; }

 private:
  HWND window_ =
      must(CreateWindowA("STATIC", "", WS_POPUP, 0, 0, size, size, nullptr, nullptr, nullptr, nullptr),
           "CreateWindow");
  HDC device_ = GetDC(window_);
  HGLRC context_;
};

}  // namespace

const WindowSystem& native_windows() {
  static const WindowSystem wgl{[](const WindowOptions& options) -> std::unique_ptr<GlWindow> {
                                  return std::make_unique<WglWindow>(options);
                                },
                                load_extension, []() -> void* { return wglGetCurrentContext(); }};
  return wgl;
}

}  // namespace tessera::testing
