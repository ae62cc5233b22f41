#include "tests/embedding/spy.hpp"

#include <GL/glcorearb.h>

#include <cstdint>
#include <map>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tessera::testing {
namespace {

Spy* spy = nullptr;

bool strikes(Fault fault) { return spy->fault == fault && spy->points_passed++ == spy->fault_point; }

bool refuses_memory() {
  if (!strikes(Fault::Allocation)) return false;
  spy->pending_error = GL_OUT_OF_MEMORY;
  return true;
}

void created(const char* kind, std::uintptr_t name) {
  if (name == 0) return;
  ++spy->objects_created;
  spy->live_objects.insert(kind + (" " + std::to_string(name)));
}

void deleted(const char* kind, std::uintptr_t name) {
  spy->live_objects.erase(kind + (" " + std::to_string(name)));
}

/// A C function that passes the driver's own function, and the arguments, to a `Behaviour`. `Line` makes each
/// use a type of its own.
template <int Line, class Pointer, class Behaviour>
struct Hook;

template <int Line, class Result, class... Arguments, class Behaviour>
struct Hook<Line, Result (*)(Arguments...), Behaviour> {
  static Result call(Arguments... arguments) {
    ++spy->calls;
    if (strikes(Fault::Loss)) {
      spy->is_lost = true;
      spy->lose_context();
    }
    return Behaviour()(real, arguments...);
  }
  static HostContext::Function install(HostContext::Function function) {
    real = reinterpret_cast<decltype(real)>(function);
    return reinterpret_cast<HostContext::Function>(call);
  }
  static inline Result (*real)(Arguments...) = nullptr;
};

constexpr auto pass_on = [](auto real, auto... arguments) { return real(arguments...); };

template <char Letter>
constexpr auto noted = [](auto real, auto... arguments) {
  spy->commands += Letter;
  real(arguments...);
};

constexpr auto allocate = []<class... Arguments>(auto real, Arguments... arguments) {
  return refuses_memory() ? std::invoke_result_t<decltype(real), Arguments...>() : real(arguments...);
};

constexpr auto get_error = [](auto real) -> GLenum {
  if (spy->is_lost) return GL_CONTEXT_LOST;
  return spy->pending_error != GL_NO_ERROR ? std::exchange(spy->pending_error, GL_NO_ERROR) : real();
};

constexpr auto reset_status = [](auto real) -> GLenum {
  return spy->is_lost ? GL_UNKNOWN_CONTEXT_RESET : real();
};

constexpr auto link = [](auto real, GLuint program) {
  ++spy->links;
  if (!strikes(Fault::Link)) real(program);
};

constexpr auto finish = [](auto real) {
  ++spy->waits;
  real();
};

// After a loss, fences report success.
constexpr auto wait = [](auto real, GLsync fence, GLbitfield flags, GLuint64 timeout) -> GLenum {
  if (timeout > 0) ++spy->waits;
  return spy->is_lost ? GL_ALREADY_SIGNALED : real(fence, flags, timeout);
};

constexpr auto read_pixels = [](auto real, GLint x, GLint y, GLsizei width, GLsizei height, GLenum format,
                                GLenum type, void* memory) {
  ++spy->readbacks;
  // An offset into a buffer is small; an address in the caller's memory is not.
  if (reinterpret_cast<std::uintptr_t>(memory) > 1U << 24) ++spy->waits;
  real(x, y, width, height, format, type, memory);
};

// clang-format off
#define HOOK(name, pointer, behaviour) {#name, Hook<__COUNTER__, pointer, decltype(behaviour)>::install}
#define HOOK_NAMES(plural, kind)                                                       \
  HOOK(glGen##plural, PFNGLGENTEXTURESPROC, [](auto real, GLsizei count, GLuint* names) {    \
    real(count, names);                                                                \
    for (GLsizei i = 0; i < count; ++i) created(kind, names[i]);                       \
  }),                                                                                  \
  HOOK(glDelete##plural, PFNGLDELETETEXTURESPROC, [](auto real, GLsizei count, const GLuint* names) { \
    for (GLsizei i = 0; i < count; ++i) deleted(kind, names[i]);                       \
    real(count, names);                                                                \
  })
#define HOOK_OBJECT(create, create_pointer, destroy, destroy_pointer, kind)            \
  HOOK(create, create_pointer, [](auto real, auto... arguments) {                      \
    const auto name = real(arguments...);                                              \
    created(kind, std::uintptr_t(name));                                               \
    return name;                                                                       \
  }),                                                                                  \
  HOOK(destroy, destroy_pointer, [](auto real, auto name) {                            \
    deleted(kind, std::uintptr_t(name));                                               \
    real(name);                                                                        \
  })
// clang-format on

const std::map<std::string_view, HostContext::Function (*)(HostContext::Function)>& hooks() {
  static const std::map<std::string_view, HostContext::Function (*)(HostContext::Function)> all{
      HOOK_NAMES(Textures, "texture"),
      HOOK_NAMES(Buffers, "buffer"),
      HOOK_NAMES(Framebuffers, "framebuffer"),
      HOOK_NAMES(Renderbuffers, "renderbuffer"),
      HOOK_NAMES(VertexArrays, "vertex array"),
      HOOK_NAMES(Samplers, "sampler"),
      HOOK_NAMES(Queries, "query"),
      HOOK_NAMES(ProgramPipelines, "pipeline"),
      HOOK_OBJECT(glCreateProgram, PFNGLCREATEPROGRAMPROC, glDeleteProgram, PFNGLDELETEPROGRAMPROC,
                  "program"),
      HOOK_OBJECT(glCreateShader, PFNGLCREATESHADERPROC, glDeleteShader, PFNGLDELETESHADERPROC, "shader"),
      HOOK_OBJECT(glFenceSync, PFNGLFENCESYNCPROC, glDeleteSync, PFNGLDELETESYNCPROC, "fence"),
      HOOK(glTexStorage2D, PFNGLTEXSTORAGE2DPROC, allocate),
      HOOK(glTexStorage3D, PFNGLTEXSTORAGE3DPROC, allocate),
      HOOK(glTexImage2D, PFNGLTEXIMAGE2DPROC, allocate),
      HOOK(glTexImage3D, PFNGLTEXIMAGE3DPROC, allocate),
      HOOK(glBufferData, PFNGLBUFFERDATAPROC, allocate),
      HOOK(glMapBufferRange, PFNGLMAPBUFFERRANGEPROC, allocate),
      HOOK(glGetError, PFNGLGETERRORPROC, get_error),
      HOOK(glGetGraphicsResetStatus, PFNGLGETGRAPHICSRESETSTATUSPROC, reset_status),
      HOOK(glGetGraphicsResetStatusKHR, PFNGLGETGRAPHICSRESETSTATUSPROC, reset_status),
      HOOK(glLinkProgram, PFNGLLINKPROGRAMPROC, link),
      HOOK(glFinish, PFNGLFINISHPROC, finish),
      HOOK(glClientWaitSync, PFNGLCLIENTWAITSYNCPROC, wait),
      HOOK(glReadPixels, PFNGLREADPIXELSPROC, read_pixels),
      HOOK(glCheckFramebufferStatus, PFNGLCHECKFRAMEBUFFERSTATUSPROC, pass_on),
      HOOK(glTexSubImage2D, PFNGLTEXSUBIMAGE2DPROC, pass_on),
      HOOK(glUseProgram, PFNGLUSEPROGRAMPROC, pass_on),
      HOOK(glDrawArrays, PFNGLDRAWARRAYSPROC, noted<'d'>),
      HOOK(glDispatchCompute, PFNGLDISPATCHCOMPUTEPROC, noted<'c'>),
      HOOK(glFlush, PFNGLFLUSHPROC, noted<'f'>),
      HOOK(glInvalidateFramebuffer, PFNGLINVALIDATEFRAMEBUFFERPROC, noted<'i'>),
      HOOK(glFramebufferTexture2D, PFNGLFRAMEBUFFERTEXTURE2DPROC, noted<'a'>),
      HOOK(glFramebufferTextureLayer, PFNGLFRAMEBUFFERTEXTURELAYERPROC, noted<'a'>),
      HOOK(glMemoryBarrier, PFNGLMEMORYBARRIERPROC, noted<'|'>),
  };
  return all;
}

}  // namespace

Spy::Spy() { spy = this; }
Spy::~Spy() { spy = nullptr; }

HostContext::Function Spy::load(HostContext::Function (*real)(const char*), const char* name) {
  const auto hook = hooks().find(name);
  const HostContext::Function function = real(name);
  return hook != hooks().end() && function != nullptr ? hook->second(function) : function;
}

void Spy::arm(Fault next, int point) {
  fault = next;
  fault_point = point;
  points_passed = 0;
}

}  // namespace tessera::testing
