#include "engine/gl/egl.hpp"

#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "engine/gl/egl_library.hpp"

namespace tessera::gl {
namespace {

/// Makes a context current again.
using Reinstate = std::function<void()>;

/// Releases this thread's GLX context. Empty if it has none.
Reinstate displace_glx_context() {
  using Drawable = unsigned long;
  const Library glx = Library::already_loaded("libGLX.so.0");
  const auto current_context = glx.find<void* (*)()>("glXGetCurrentContext");
  void* context = current_context != nullptr ? current_context() : nullptr;
  if (context == nullptr) return {};

  void* display = glx.find<void* (*)()>("glXGetCurrentDisplay")();
  const Drawable draw = glx.find<Drawable (*)()>("glXGetCurrentDrawable")();
  const Drawable read = glx.find<Drawable (*)()>("glXGetCurrentReadDrawable")();
  const auto make_current = glx.find<int (*)(void*, Drawable, Drawable, void*)>("glXMakeContextCurrent");
  make_current(display, 0, 0, nullptr);
  return [=] { make_current(display, draw, read, context); };
}

/// Empty if this thread has no EGL context.
Reinstate present_context(const Egl& egl) {
  EGLContext context = egl.current_context();
  if (context == EGL_NO_CONTEXT) return {};
  return [=, make_current = egl.make_current, display = egl.current_display(),
          draw = egl.current_surface(EGL_DRAW),
          read = egl.current_surface(EGL_READ)] { make_current(display, draw, read, context); };
}

/// Null if there is none. Drivers that are older than the bit for ES 3 offer that through their ES 2 configs.
EGLConfig choose_config(const Egl& egl, EGLDisplay display, bool es, EGLint surfaces) {
  for (const EGLint api :
       es ? std::vector{EGL_OPENGL_ES3_BIT, EGL_OPENGL_ES2_BIT} : std::vector{EGL_OPENGL_BIT}) {
    const std::array<EGLint, 5> wanted{EGL_SURFACE_TYPE, surfaces, EGL_RENDERABLE_TYPE, api, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    if (egl.choose_config(display, wanted.data(), &config, 1, &count) == EGL_TRUE && count > 0) return config;
  }
  return nullptr;
}

EGLContext create_highest_context(const Egl& egl, EGLDisplay display, EGLConfig config,
                                  const HeadlessOptions& options) {
  const bool es = options.api == Api::Gles;
  // Some drivers give exactly the version that is asked for.
  const std::vector<EGLint> versions =
      es ? std::vector{32, 31, 30} : std::vector{46, 45, 44, 43, 42, 41, 40, 33};
  for (const EGLint version : versions) {
    for (const bool reports_resets : {true, false}) {
      std::vector<EGLint> attributes{EGL_CONTEXT_MAJOR_VERSION, version / 10, EGL_CONTEXT_MINOR_VERSION,
                                     version % 10};
      const auto add = [&](EGLint name, EGLint value) { attributes.insert(attributes.end(), {name, value}); };
      if (!es) add(EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT);
      if (options.debug) add(EGL_CONTEXT_FLAGS_KHR, EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR);
      if (reports_resets) {
        add(es ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT
               : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_KHR,
            EGL_LOSE_CONTEXT_ON_RESET);
      }
      attributes.push_back(EGL_NONE);
      EGLContext context = egl.create_context(display, config, EGL_NO_CONTEXT, attributes.data());
      if (context != EGL_NO_CONTEXT) return context;
    }
  }
  // EGL 1.4 on its own knows no attribute but the major version.
  const std::array<EGLint, 3> es3{EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
  return es ? egl.create_context(display, config, EGL_NO_CONTEXT, es3.data()) : EGL_NO_CONTEXT;
}

}  // namespace

struct EglContext::State {
  Egl egl;
  EGLDisplay display;
  EGLContext context;
  EGLSurface surface = EGL_NO_SURFACE;  ///< Only where a context cannot be current without one.
  Reinstate displaced;
};

std::unique_ptr<EglContext> EglContext::create(const Egl& egl, void* display,
                                               const HeadlessOptions& options) {
  if (display == EGL_NO_DISPLAY || egl.initialize(display, nullptr, nullptr) == EGL_FALSE) return nullptr;
  const bool es = options.api == Api::Gles;
  const char* extensions = egl.query_string(display, EGL_EXTENSIONS);
  const bool needs_surface = !has_extension(extensions, "EGL_KHR_surfaceless_context");
  EGLConfig config = EGL_NO_CONFIG_KHR;
  if (needs_surface || !has_extension(extensions, "EGL_KHR_no_config_context"))
    config = choose_config(egl, display, es, needs_surface ? EGL_PBUFFER_BIT : 0);

  const EGLenum hosts_api = egl.query_api();
  if (egl.bind_api(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API) == EGL_FALSE) return nullptr;
  EGLContext context = create_highest_context(egl, display, config, options);
  egl.bind_api(hosts_api);
  if (context == EGL_NO_CONTEXT) return nullptr;
  auto created = std::make_unique<EglContext>(std::make_unique<State>(State{egl, display, context}));
  if (!needs_surface) return created;
  const std::array<EGLint, 5> size{EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
  created->state_->surface = egl.create_pbuffer(display, config, size.data());
  return created->state_->surface != EGL_NO_SURFACE ? std::move(created) : nullptr;
}

EglContext::EglContext(std::unique_ptr<State> state) : state_(std::move(state)) {}

EglContext::~EglContext() {
  release();
  state_->egl.destroy_context(state_->display, state_->context);
  if (state_->surface != EGL_NO_SURFACE) state_->egl.destroy_surface(state_->display, state_->surface);
}

void EglContext::enter() {
  const Egl& egl = state_->egl;
  if (egl.current_context() == state_->context) return;
  const auto make_current = [&] {
    return egl.make_current(state_->display, state_->surface, state_->surface, state_->context) == EGL_TRUE;
  };
  state_->displaced = present_context(egl);
  if (make_current()) return;
  // EGL refuses to take over a thread from GLX. Looking for GLX takes longer than a small plan, so it comes
  // second.
  if (!state_->displaced) {
    state_->displaced = displace_glx_context();
    if (make_current()) return;
  }

  const EGLint error = egl.get_error();
  leave();
  if (error == EGL_BAD_ACCESS) {
    fail(ErrorCode::WrongContext,
         "the engine's context is current on another thread; call release_thread there first");
  }
  if (error == EGL_CONTEXT_LOST) fail(ErrorCode::ContextLost, "the GL context was lost; make a new engine");
  fail(ErrorCode::Driver, "cannot make the engine's context current: EGL error {:#x}", error);
}

void EglContext::leave() {
  if (!state_->displaced) return;
  release();
  std::exchange(state_->displaced, {})();
}

void EglContext::release() {
  if (state_->egl.current_context() != state_->context) return;
  state_->egl.make_current(state_->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
}

HostContext::Function EglContext::load(const char* name) const {
  // Before 1.5, EGL need only give the functions of extensions.
  const Egl& egl = state_->egl;
  const HostContext::Function function = egl.get_proc_address(name);
  if (function != nullptr || egl.get_proc_address("glGetString") != nullptr) return function;
  return Library::load({"libGLESv2.so.2", "libGLESv2.so"}).find<HostContext::Function>(name);
}

}  // namespace tessera::gl
