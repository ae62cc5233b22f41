#include <array>
#include <vector>

#include "tests/support/engines.hpp"
#include "tests/support/windows.hpp"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

namespace tessera::testing {
namespace {

constexpr EGLint webgl_compatibility_angle = 0x33AC;

EGLDisplay open_display() {
  if (profile().is_angle) return eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  std::array<EGLDeviceEXT, 64> devices{};
  EGLint count = 0;
  reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"))(
      devices.size(), devices.data(), &count);
  must(count, "eglQueryDevicesEXT");
  // Mesa comes after the vendors' drivers, and lists its software device last.
  return eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT,
                               devices.at(profile().mesa_version != 0 ? count - 1 : 0), nullptr);
}

class EglWindow : public GlWindow {
 public:
  explicit EglWindow(const WindowOptions& options) {
    must(eglInitialize(display_, nullptr, nullptr), "eglInitialize");
    must(eglBindAPI(options.es ? EGL_OPENGL_ES_API : EGL_OPENGL_API), "eglBindAPI");
    // clang-format off
    const std::array wanted{
        EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, options.es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT,
        EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 16, EGL_STENCIL_SIZE, 8, EGL_NONE};
    // clang-format on
    std::vector<EGLint> attributes{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION,
                                   options.es ? 0 : 3};
    const auto add = [&](EGLint name, EGLint value) { attributes.insert(attributes.end(), {name, value}); };
    if (!options.es) {
      add(EGL_CONTEXT_OPENGL_PROFILE_MASK, options.compatibility
                                               ? EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT
                                               : EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT);
    }
    if (profile().has_webgl_rules) add(webgl_compatibility_angle, EGL_TRUE);
    attributes.push_back(EGL_NONE);
    const std::array sizes{EGL_WIDTH, size, EGL_HEIGHT, size, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    eglChooseConfig(display_, wanted.data(), &config, 1, &count);
    must(count, "eglChooseConfig");
    surface_ = must(eglCreatePbufferSurface(display_, config, sizes.data()), "eglCreatePbufferSurface");
    context_ =
        must(eglCreateContext(display_, config, options.shared, attributes.data()), "eglCreateContext");
  }
  ~EglWindow() override {
    eglDestroyContext(display_, context_);
    eglDestroySurface(display_, surface_);
  }

  void set_current(bool current) const override {
    EGLSurface surface = current ? surface_ : EGL_NO_SURFACE;
    eglMakeCurrent(display_, surface, surface, current ? context_ : EGL_NO_CONTEXT);
  }
  [[nodiscard]] void* context() const override { return context_; }

 private:
  EGLDisplay display_ = open_display();
  EGLSurface surface_;
  EGLContext context_;
};

}  // namespace

const WindowSystem& native_windows() {
  static const WindowSystem egl{[](const WindowOptions& options) -> std::unique_ptr<GlWindow> {
                                  return std::make_unique<EglWindow>(options);
                                },
                                eglGetProcAddress, eglGetCurrentContext};
  return egl;
}

}  // namespace tessera::testing
