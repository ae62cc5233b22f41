#include "tests/embedding/host.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "tests/embedding/windows_glx.hpp"
#include "tests/support/catch.hpp"

namespace tessera::testing {
namespace {

const WindowSystem& window_system() {
#ifndef _WIN32
  if (std::getenv("TESSERA_TEST_GLX") != nullptr) return glx_windows();
#endif
  return native_windows();
}

bool wants_es(const HostOptions& options) { return profile().api == Api::Gles && !options.compatibility; }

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
  void* shared = options.shares_with != nullptr ? options.shares_with->window_->context() : nullptr;
  window_ = window_system().open({wants_es(options), options.compatibility, shared});
  make_current();
  load_host_gl(wants_es(options));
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
  window_->set_current(true);
  must(is_current(), "change of context");
}

void Host::release() const { window_->set_current(false); }
bool Host::is_current() const { return current_context() == window_->context(); }
std::vector<std::string> Host::take_errors() { return std::exchange(errors_, {}); }

HostContext::Function Host::load(const char* name) { return window_system().load(name); }
void* Host::current_context() { return window_system().current_context(); }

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
