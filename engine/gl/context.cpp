#include "engine/gl/context.hpp"

#include <string>
#include <utility>

#include "engine/gl/capabilities.hpp"
#include "engine/gl/egl.hpp"
#include "engine/gl/host_state.hpp"
#include "tex_util/require.hpp"

namespace tessera::gl {
namespace {

std::string error_name(GLenum error) {
  switch (error) {
    case GL_INVALID_ENUM:
      return "GL_INVALID_ENUM";
    case GL_INVALID_VALUE:
      return "GL_INVALID_VALUE";
    case GL_INVALID_OPERATION:
      return "GL_INVALID_OPERATION";
    case GL_INVALID_FRAMEBUFFER_OPERATION:
      return "GL_INVALID_FRAMEBUFFER_OPERATION";
    case GL_OUT_OF_MEMORY:
      return "GL_OUT_OF_MEMORY";
    default:
      return fmt::format("GL error {:#06x}", error);
  }
}

/// Keeps the first error in the string at `first_error`. The compiler's are left to the program cache.
void GLAD_API_PTR keep_debug_error(GLenum source, GLenum type, GLuint /*id*/, GLenum /*severity*/,
                                   GLsizei /*length*/, const GLchar* message, const void* first_error) {
  auto& kept = *static_cast<std::string*>(const_cast<void*>(first_error));
  if (source == GL_DEBUG_SOURCE_API && type == GL_DEBUG_TYPE_ERROR && kept.empty()) kept = message;
}

}  // namespace

struct Context::State {
  /// Clears GL's error flags, and passes each but a loss to `report`.
  template <class Report>
  void drain_errors(const Report& report) {
    // There is a flag for each kind of error, but a lost context may raise one for ever.
    constexpr int most_flags = 8;
    for (int i = 0; i < most_flags && !is_lost; ++i) {
      const GLenum error = gl.GetError();
      if (error == GL_NO_ERROR) return;
      if (error == GL_CONTEXT_LOST) {
        is_lost = true;
      } else {
        report(error);
      }
    }
  }

  void log_errors(const char* what) {
    drain_errors([&](GLenum error) {
      if (log) log(fmt::format("{}: {}", what, error_name(error)));
    });
  }

  void ask_if_lost() {
    is_lost = is_lost || (gl.GetGraphicsResetStatus != nullptr && gl.GetGraphicsResetStatus() != GL_NO_ERROR);
  }

  void throw_if_lost() const {
    if (is_lost) fail(ErrorCode::ContextLost, "the GL context was lost; make a new context and a new engine");
  }

  void enter() {
    throw_if_lost();
    if (egl != nullptr) {
      egl->enter();
    } else {
      if (current_context && current_context() != hosts_context) {
        fail(ErrorCode::WrongContext,
             "the context that the engine was attached to is not current on this thread; make it current");
      }
      log_errors("the host left an error pending");
      throw_if_lost();
      host_state.claim_program();
    }
    is_in_call = true;
  }

  void leave() {
    is_in_call = false;
    host_state.restore();
    if (egl != nullptr) {
      egl->leave();
    } else {
      log_errors("some of the host's state could not be restored");
    }
  }

  std::unique_ptr<EglContext> egl;  ///< Null when attached.
  std::function<void*()> current_context;
  void* hosts_context = nullptr;
  std::function<void(std::string_view)> log;

  Functions gl{};
  HostState host_state{gl};
  DeviceInfo info;
  DeviceProfile profile;

  std::string debug_error;
  bool is_in_call = false;
  bool is_lost = false;
};

Context::Context(std::unique_ptr<State> state) : state_(std::move(state)) {}

// The context goes first, since it may still report to `debug_error`.
Context::~Context() { state_->egl.reset(); }

std::unique_ptr<Context> Context::headless(const EngineOptions& options, const HeadlessOptions& headless) {
  require_workable(options.limits);
  std::unique_ptr<Context> context(new Context(std::make_unique<State>()));
  State& state = *context->state_;
  state.egl = EglContext::open(headless);
  context->call([&] {
    state.gl = load_functions([&](const char* name) { return state.egl->load(name); });
    // NVIDIA compiles on fewer threads until it is asked. An attached context's setting is its host's.
    if (state.gl.MaxShaderCompilerThreadsKHR != nullptr) state.gl.MaxShaderCompilerThreadsKHR(0xFFFFFFFF);
    if (headless.debug) {
      if (state.gl.DebugMessageCallback == nullptr) {
        fail(ErrorCode::Unsupported, "a debug context needs KHR_debug, which this driver lacks");
      }
      state.gl.DebugMessageCallback(keep_debug_error, &state.debug_error);
      state.gl.Enable(GL_DEBUG_OUTPUT);
      state.gl.Enable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    }
    context->describe(options);
    // No one else draws here, so what is neutral once stays so.
    state.host_state.claim_drawing();
    state.host_state.forget();
  });
  return context;
}

std::unique_ptr<Context> Context::attach(const EngineOptions& options, const HostContext& host) {
  require_workable(options.limits);
  std::unique_ptr<Context> context(new Context(std::make_unique<State>()));
  State& state = *context->state_;
  state.log = options.log;
  state.gl = load_functions(host.load_gl);
  state.current_context = host.current_context;
  if (host.current_context) state.hosts_context = host.current_context();
  context->call([&] { context->describe(options); });
  return context;
}

void Context::describe(const EngineOptions& options) {
  state_->host_state.survey();
  state_->info = describe_device(*this, options);
  state_->profile = profile_of(state_->gl, state_->info, options);
}

const Functions& Context::functions() const { return state_->gl; }
const DeviceInfo& Context::info() const { return state_->info; }
const DeviceProfile& Context::profile() const { return state_->profile; }
bool Context::is_attached() const { return state_->egl == nullptr; }

void Context::call(const std::function<void()>& work) {
  State& state = *state_;
  if (state.is_in_call) return work();

  state.enter();
  try {
    work();
    check_errors("running the engine's work");
    check_not_lost();
  } catch (...) {
    // A lost context fails in many guises. Errors that came with the failure are not the host's to find.
    if (state.gl.GetError != nullptr) state.drain_errors([](GLenum) {});
    state.debug_error.clear();
    state.ask_if_lost();
    state.leave();
    state.throw_if_lost();
    throw;
  }
  state.leave();
}

void Context::claim_framebuffers() {
  if (is_attached()) state_->host_state.claim_framebuffers();
}

void Context::claim_drawing() {
  if (is_attached()) state_->host_state.claim_drawing();
}

void Context::claim_transfers() { state_->host_state.claim_transfers(); }

void Context::claim_texture_units(int count) {
  if (is_attached()) state_->host_state.claim_texture_units(count);
}

void Context::claim_binding(int unit, GLenum target) { state_->host_state.claim_binding(unit, target); }

void Context::scissor(const std::array<GLint, 4>& box) { state_->host_state.scissor(box); }

void Context::blend(GLenum kept) { state_->host_state.blend(kept); }

void Context::claim_points() { state_->host_state.claim_points(); }

void Context::claim_image_units(int count) {
  if (is_attached()) state_->host_state.claim_image_units(count);
}

void Context::check_not_lost() {
  state_->ask_if_lost();
  state_->throw_if_lost();
}

void Context::check_errors(const char* doing) {
  GLenum worst = GL_NO_ERROR;
  state_->drain_errors([&](GLenum error) {
    if (worst == GL_NO_ERROR || error == GL_OUT_OF_MEMORY) worst = error;
  });
  state_->throw_if_lost();
  if (worst == GL_NO_ERROR && state_->debug_error.empty()) return;

  const std::string detail = std::exchange(state_->debug_error, {});
  check_not_lost();
  if (worst == GL_OUT_OF_MEMORY) {
    fail(ErrorCode::OutOfMemory,
         "the driver ran out of memory while {}; drop tensors or lower the memory budget", doing);
  }
  fail(ErrorCode::Driver, "the driver reported an error while {}: {}", doing,
       detail.empty() ? error_name(worst) : detail);
}

void Context::release_thread() {
  if (!is_attached()) state_->egl->release();
}

}  // namespace tessera::gl
