#include <algorithm>
#include <array>

#include "tests/embedding/windows_glx.hpp"
#include "tests/support/catch.hpp"

// X11's macros would rename what is above.
#include <GL/glx.h>

namespace tessera::testing {
namespace {

HostContext::Function load_through_glx(const char* name) {
  return glXGetProcAddress(reinterpret_cast<const GLubyte*>(name));
}

class GlxWindow : public GlWindow {
 public:
  explicit GlxWindow(const WindowOptions& options) {
    const bool es = options.es;
    const int desktop_profile =
        options.compatibility ? GLX_CONTEXT_COMPATIBILITY_PROFILE_BIT_ARB : GLX_CONTEXT_CORE_PROFILE_BIT_ARB;
    // clang-format off
    const std::array wanted{
        GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_DOUBLEBUFFER, 1,
        GLX_RED_SIZE, 8, GLX_ALPHA_SIZE, 8, GLX_DEPTH_SIZE, 16, GLX_STENCIL_SIZE, 8, 0};
    const std::array attributes{
        GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, es ? 0 : 3,
        GLX_CONTEXT_PROFILE_MASK_ARB, es ? GLX_CONTEXT_ES_PROFILE_BIT_EXT : desktop_profile, 0};
    // clang-format on
    const std::array sizes{GLX_PBUFFER_WIDTH, size, GLX_PBUFFER_HEIGHT, size, 0};
    int count = 0;
    GLXFBConfig* configs = must(glXChooseFBConfig(display(), 0, wanted.data(), &count), "glXChooseFBConfig");
    GLXFBConfig config = *std::find_if(configs, configs + count - 1, [](GLXFBConfig candidate) {
      int red_bits = 0;
      glXGetFBConfigAttrib(display(), candidate, GLX_RED_SIZE, &red_bits);
      return red_bits == 8;
    });
    XFree(static_cast<void*>(configs));
    surface_ = must(glXCreatePbuffer(display(), config, sizes.data()), "glXCreatePbuffer");
    const auto create =
        reinterpret_cast<PFNGLXCREATECONTEXTATTRIBSARBPROC>(load_through_glx("glXCreateContextAttribsARB"));
    context_ = must(create(display(), config, static_cast<GLXContext>(options.shared), 1, attributes.data()),
                    "glXCreateContextAttribsARB");
  }
  ~GlxWindow() override {
    glXDestroyContext(display(), context_);
    glXDestroyPbuffer(display(), surface_);
  }

  void set_current(bool current) const override {
    const GLXPbuffer surface = current ? surface_ : 0;
    glXMakeContextCurrent(display(), surface, surface, current ? context_ : nullptr);
  }
  [[nodiscard]] void* context() const override { return context_; }

 private:
  static Display* display() {
    static Display* const opened = must(XOpenDisplay(nullptr), "XOpenDisplay");
    return opened;
  }

  GLXPbuffer surface_;
  GLXContext context_;
};

}  // namespace

const WindowSystem& glx_windows() {
  static const WindowSystem glx{[](const WindowOptions& options) -> std::unique_ptr<GlWindow> {
                                  return std::make_unique<GlxWindow>(options);
                                },
                                load_through_glx, []() -> void* { return glXGetCurrentContext(); }};
  return glx;
}

}  // namespace tessera::testing
