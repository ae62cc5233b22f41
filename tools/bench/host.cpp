#include "host.hpp"

#include <EGL/egl.h>
#include <GLES3/gl3.h>
#include <dlfcn.h>

#include <array>
#include <cmath>

namespace tessera::bench {

namespace {

/// EGL is loaded at run time, as the engine does it, so that the program starts on a machine without.
HostContext::Function load(const char* name) {
  static void* const versioned = dlopen("libEGL.so.1", RTLD_NOW);
  static void* const library = versioned ? versioned : dlopen("libEGL.so", RTLD_NOW);
  void* const loader = library ? dlsym(library, "eglGetProcAddress") : nullptr;
  if (!loader) throw Error(ErrorCode::NoDevice, "bench: cannot load libEGL");
  return reinterpret_cast<PFNEGLGETPROCADDRESSPROC>(loader)(name);
}

#define CALL(function) reinterpret_cast<decltype(&(function))>(load(#function))

/// A new context on the current one's display. Destroying it frees its objects.
class Context {
 public:
  explicit Context(Api api) {
    const std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION,
                                        api == Api::Gles ? 0 : 3, EGL_NONE};
    CALL(eglBindAPI)(api == Api::Gles ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    own_ = CALL(eglCreateContext)(display_, nullptr, EGL_NO_CONTEXT, version.data());
    if (own_ == EGL_NO_CONTEXT || !make_current(own_)) {
      throw Error(ErrorCode::NoDevice,
                  "bench: cannot make a second EGL context beside the headless engine's");
    }
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {
    make_current(previous_);
    CALL(eglDestroyContext)(display_, own_);
  }

 private:
  bool make_current(EGLContext context) {
    return CALL(eglMakeCurrent)(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context) == EGL_TRUE;
  }

  EGLDisplay display_ = CALL(eglGetCurrentDisplay)();
  EGLContext previous_ = CALL(eglGetCurrentContext)();
  EGLContext own_ = EGL_NO_CONTEXT;
};

}  // namespace

struct Host::State {
  explicit State(const Engine& headless)
      : context(headless.device().api), engine(Engine::attach({.load_gl = load}, headless.options())) {}

  Context context;
  Engine engine;
};

Host::Host(const Engine& headless) {
  headless.finish();  // Leaves its context current.
  state_ = std::make_unique<State>(headless);
}

Host::~Host() = default;

const Engine& Host::engine() const { return state_->engine; }

TextureView Host::texture(const Data& bytes) const {
  TextureView view{.width = static_cast<int>(bytes.shape[1]), .height = static_cast<int>(bytes.shape[0])};
  const std::vector<std::uint8_t> pixels(bytes.values.begin(), bytes.values.end());
  CALL(glGenTextures)(1, &view.name);
  CALL(glBindTexture)(GL_TEXTURE_2D, view.name);
  // Immutable storage lets the engine write from a compute shader too. Desktop GL has it from 4.2.
  const DeviceInfo& device = engine().device();
  if (device.api == Api::Gles || device.limits.compute) {
    CALL(glTexStorage2D)(GL_TEXTURE_2D, 1, GL_RGBA8, view.width, view.height);
  } else {
    CALL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA8, view.width, view.height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                       nullptr);
  }
  CALL(glTexSubImage2D)(GL_TEXTURE_2D, 0, 0, 0, view.width, view.height, GL_RGBA, GL_UNSIGNED_BYTE,
                        pixels.data());
  if (CALL(glGetError)() != GL_NO_ERROR) {
    throw Error(ErrorCode::LimitExceeded, "bench: the driver refuses a texture of " + to_string(bytes.shape));
  }
  return view;
}

Data Host::read(const TextureView& texture) const {
  const Shape shape{texture.height, texture.width, 4};
  std::vector<std::uint8_t> pixels(shape.elements());
  GLuint framebuffer = 0;
  CALL(glGenFramebuffers)(1, &framebuffer);
  CALL(glBindFramebuffer)(GL_READ_FRAMEBUFFER, framebuffer);
  CALL(glFramebufferTexture2D)(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);
  CALL(glReadPixels)(0, 0, texture.width, texture.height, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
  CALL(glDeleteFramebuffers)(1, &framebuffer);
  return {shape, {pixels.begin(), pixels.end()}};
}

Data random_pixels(int width, int height, Random& random) {
  Data pixels = Data::random({height, width, 4}, random, 0, 255.99F);
  for (float& value : pixels.values) value = std::floor(value);
  return pixels;
}

}  // namespace tessera::bench
