#include "tests/embedding/host.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "tests/support/catch.hpp"

// X11's macros would rename what is above.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>

namespace tessera::testing {

class Host::WindowSystem {
 public:
  virtual ~WindowSystem() = default;
  virtual void set_current(bool current) const = 0;
  [[nodiscard]] virtual void* context() const = 0;
};

namespace {

bool uses_glx() { return std::getenv("TESSERA_TEST_GLX") != nullptr; }

bool wants_es(const HostOptions& options) { return profile().api == Api::Gles && !options.compatibility; }

template <class Result>
Result must(Result result, const std::string& step) {
  if (!result) throw std::runtime_error("the host's " + step + " failed");
  return result;
}

class EglSystem : public Host::WindowSystem {
 public:
  EglSystem(const HostOptions& options, void* shared) {
    const bool es = wants_es(options);
    must(eglInitialize(display_, nullptr, nullptr), "eglInitialize");
    must(eglBindAPI(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API), "eglBindAPI");
    // clang-format off
    const std::array wanted{
        EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT,
        EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 16, EGL_STENCIL_SIZE, 8, EGL_NONE};
    const std::array attributes{
        EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, es ? 0 : 3,
        es ? EGL_NONE : EGL_CONTEXT_OPENGL_PROFILE_MASK,
        options.compatibility ? EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT : EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
        EGL_NONE};
    // clang-format on
    const std::array size{EGL_WIDTH, Host::window_size, EGL_HEIGHT, Host::window_size, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    eglChooseConfig(display_, wanted.data(), &config, 1, &count);
    must(count, "eglChooseConfig");
    surface_ = must(eglCreatePbufferSurface(display_, config, size.data()), "eglCreatePbufferSurface");
    context_ = must(eglCreateContext(display_, config, shared, attributes.data()), "eglCreateContext");
  }
  ~EglSystem() override {
    eglDestroyContext(display_, context_);
    eglDestroySurface(display_, surface_);
  }

  void set_current(bool current) const override {
    EGLSurface surface = current ? surface_ : EGL_NO_SURFACE;
    eglMakeCurrent(display_, surface, surface, current ? context_ : EGL_NO_CONTEXT);
  }
  [[nodiscard]] void* context() const override { return context_; }

 private:
  static EGLDisplay open_display() {
    std::array<EGLDeviceEXT, 64> devices{};
    EGLint count = 0;
    reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"))(
        devices.size(), devices.data(), &count);
    must(count, "eglQueryDevicesEXT");
    // Mesa comes after the vendors' drivers, and lists its software device last.
    return eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT,
                                 devices.at(profile().mesa_version != 0 ? count - 1 : 0), nullptr);
  }

  EGLDisplay display_ = open_display();
  EGLSurface surface_;
  EGLContext context_;
};

class GlxSystem : public Host::WindowSystem {
 public:
  GlxSystem(const HostOptions& options, void* shared) {
    const bool es = wants_es(options);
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
    const std::array size{GLX_PBUFFER_WIDTH, Host::window_size, GLX_PBUFFER_HEIGHT, Host::window_size, 0};
    int count = 0;
    GLXFBConfig* configs = must(glXChooseFBConfig(display(), 0, wanted.data(), &count), "glXChooseFBConfig");
    GLXFBConfig config = *std::find_if(configs, configs + count - 1, [](GLXFBConfig candidate) {
      int red_bits = 0;
      glXGetFBConfigAttrib(display(), candidate, GLX_RED_SIZE, &red_bits);
      return red_bits == 8;
    });
    XFree(static_cast<void*>(configs));
    surface_ = must(glXCreatePbuffer(display(), config, size.data()), "glXCreatePbuffer");
    const auto create =
        reinterpret_cast<PFNGLXCREATECONTEXTATTRIBSARBPROC>(Host::load("glXCreateContextAttribsARB"));
    context_ = must(create(display(), config, static_cast<GLXContext>(shared), 1, attributes.data()),
                    "glXCreateContextAttribsARB");
  }
  ~GlxSystem() override {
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

void keep_error(GLenum source, GLenum type, GLuint /*id*/, GLenum /*severity*/, GLsizei /*length*/,
                const GLchar* message, const void* errors) {
  if (source != GL_DEBUG_SOURCE_API || type != GL_DEBUG_TYPE_ERROR) return;
  static_cast<std::vector<std::string>*>(const_cast<void*>(errors))->emplace_back(message);
}

int gl_version() {
  GLint major = 0;
  GLint minor = 0;
  glGetIntegerv(GL_MAJOR_VERSION, &major);
  glGetIntegerv(GL_MINOR_VERSION, &minor);
  return major * 10 + minor;
}

}  // namespace

Host::Host(const HostOptions& options) {
  void* shared = options.shares_with != nullptr ? options.shares_with->system_->context() : nullptr;
  if (uses_glx()) {
    system_ = std::make_unique<GlxSystem>(options, shared);
  } else {
    system_ = std::make_unique<EglSystem>(options, shared);
  }
  make_current();
  REQUIRE(is_desktop_gl() != wants_es(options));
  if (profile().mesa_version != 0 && !options.compatibility) REQUIRE(gl_version() == profile().mesa_version);
  glDebugMessageCallback(keep_error, &errors_);
  glEnable(GL_DEBUG_OUTPUT);
  glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
}

Host::~Host() {
  for (const std::string& error : errors_) FAIL_CHECK(error);
  if (!is_current()) return;
  // No context is destroyed in the middle of transform feedback.
  GLint is_recording = 0;
  glGetIntegerv(GL_TRANSFORM_FEEDBACK_ACTIVE, &is_recording);
  if (is_recording != 0) glEndTransformFeedback();
  glFinish();
  release();
}

void Host::make_current() const {
  system_->set_current(true);
  must(is_current(), "change of context");
}

void Host::release() const { system_->set_current(false); }
bool Host::is_current() const { return current_context() == system_->context(); }
std::vector<std::string> Host::take_errors() { return std::exchange(errors_, {}); }

HostContext::Function Host::load(const char* name) {
  return uses_glx() ? glXGetProcAddress(reinterpret_cast<const GLubyte*>(name)) : eglGetProcAddress(name);
}

void* Host::current_context() { return uses_glx() ? glXGetCurrentContext() : eglGetCurrentContext(); }

Engine Host::attach(const EngineOptions& options) { return Engine::attach({load, current_context}, options); }

bool is_desktop_gl() {
  return !std::string_view(reinterpret_cast<const char*>(glGetString(GL_VERSION))).starts_with("OpenGL ES");
}

bool has_version(int es, int desktop) {
  const int least = is_desktop_gl() ? desktop : es;
  return least != 0 && gl_version() >= least;
}

bool has_extension(std::string_view name) {
  GLint count = 0;
  glGetIntegerv(GL_NUM_EXTENSIONS, &count);
  for (GLint i = 0; i < count; ++i) {
    if (name == reinterpret_cast<const char*>(glGetStringi(GL_EXTENSIONS, i))) return true;
  }
  return false;
}

const std::vector<FormatFacts>& all_formats() {
  using enum PixelFormat;
  static const std::vector<FormatFacts> formats{
      {R8, "R8", GL_R8, 1, true, true},
      {Rg8, "RG8", GL_RG8, 2, true, true},
      {Rgb8, "RGB8", GL_RGB8, 3, true, true},
      {Rgba8, "RGBA8", GL_RGBA8, 4, true, true},
      {Srgb8, "SRGB8", GL_SRGB8, 3, true, false},
      {Srgb8Alpha8, "SRGB8_ALPHA8", GL_SRGB8_ALPHA8, 4, true, true},
      {R16F, "R16F", GL_R16F, 1, false, true},
      {Rg16F, "RG16F", GL_RG16F, 2, false, true},
      {Rgb16F, "RGB16F", GL_RGB16F, 3, false, false},
      {Rgba16F, "RGBA16F", GL_RGBA16F, 4, false, true},
      {R32F, "R32F", GL_R32F, 1, false, true},
      {Rg32F, "RG32F", GL_RG32F, 2, false, true},
      {Rgb32F, "RGB32F", GL_RGB32F, 3, false, false},
      {Rgba32F, "RGBA32F", GL_RGBA32F, 4, false, true},
  };
  return formats;
}

const FormatFacts& facts_of(PixelFormat format) {
  return *std::ranges::find(all_formats(), format, &FormatFacts::format);
}

TextureView make_texture(PixelFormat format, int width, int height, std::vector<float> stored,
                         Storage storage) {
  const FormatFacts& facts = facts_of(format);
  stored.resize(static_cast<std::size_t>(width) * height * facts.channels);
  const std::vector<std::uint8_t> bytes(stored.begin(), facts.is_bytes ? stored.end() : stored.begin());
  const GLenum channels = std::array{GL_RED, GL_RG, GL_RGB, GL_RGBA}.at(facts.channels - 1);
  const GLenum type = facts.is_bytes ? GL_UNSIGNED_BYTE : GL_FLOAT;

  TextureView texture{.width = width, .height = height, .format = format};
  glGenTextures(1, &texture.name);
  glBindTexture(GL_TEXTURE_2D, texture.name);
  if (storage == Storage::Immutable) {
    glTexStorage2D(GL_TEXTURE_2D, 1, facts.internal_format, width, height);
  } else {
    glTexImage2D(GL_TEXTURE_2D, 0, facts.internal_format, width, height, 0, channels, type, nullptr);
  }
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, channels, type,
                  facts.is_bytes ? static_cast<const void*>(bytes.data()) : stored.data());
  glBindTexture(GL_TEXTURE_2D, 0);
  return texture;
}

FramebufferView make_framebuffer(const TextureView& texture) {
  GLuint depth_and_stencil = 0;
  glGenRenderbuffers(1, &depth_and_stencil);
  glBindRenderbuffer(GL_RENDERBUFFER, depth_and_stencil);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH24_STENCIL8, texture.width, texture.height);

  FramebufferView framebuffer{
      .width = texture.width, .height = texture.height, .format = texture.format, .origin = texture.origin};
  glGenFramebuffers(1, &framebuffer.name);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer.name);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, depth_and_stencil);
  glBindFramebuffer(GL_FRAMEBUFFER, 0);
  return framebuffer;
}

std::vector<float> stored_values(const FramebufferView& framebuffer) {
  const FormatFacts& facts = facts_of(framebuffer.format);
  std::vector<float> floats(std::size_t{4} * framebuffer.width * framebuffer.height);
  std::vector<std::uint8_t> bytes(floats.size());
  glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer.name);
  glReadPixels(0, 0, framebuffer.width, framebuffer.height, GL_RGBA,
               facts.is_bytes ? GL_UNSIGNED_BYTE : GL_FLOAT,
               facts.is_bytes ? static_cast<void*>(bytes.data()) : floats.data());
  glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);

  std::vector<float> stored;
  for (std::size_t i = 0; i < floats.size(); ++i) {
    if (std::cmp_less(i % 4, facts.channels)) stored.push_back(facts.is_bytes ? bytes[i] : floats[i]);
  }
  return stored;
}

std::vector<float> stored_values(const TextureView& texture) {
  return stored_values(make_framebuffer(texture));
}

std::vector<float> varied_bytes(int count) {
  std::vector<float> bytes(count);
  for (int i = 0; i < count; ++i) bytes[i] = static_cast<float>((i * 37 + 11 + i / 256) % 256);
  return bytes;
}

Tensor byte_tensor(const Engine& engine, const Shape& shape, const std::vector<float>& bytes) {
  return engine.tensor(shape, std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
}

std::vector<float> as_floats(const Array& array) {
  const std::vector<double> values = array.values<double>();
  return {values.begin(), values.end()};
}

}  // namespace tessera::testing
