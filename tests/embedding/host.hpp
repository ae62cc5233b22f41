#pragma once

// An application that embeds Tessera. It calls GL through a glad of its own, not the engine's loader.
// TESSERA_TEST_GLX=1 gives it a GLX context instead of an EGL one.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/engine.hpp>

#include "tests/embedding/host_gl.h"  // IWYU pragma: export
#include "tests/support/engines.hpp"
#include "tests/support/windows.hpp"

namespace tessera::testing {

class Host;

struct HostOptions {
  /// Desktop GL with the compatibility profile, instead of what the test profile names.
  bool compatibility = false;
  const Host* shares_with = nullptr;
};

/// A context and its small window, current from the start. An error that reaches its debug callback fails the
/// test, unless it is taken.
class Host {
 public:
  static constexpr int window_size = GlWindow::size;

  explicit Host(const HostOptions& options = {});
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  void make_current() const;
  /// Leaves the thread without a context.
  void release() const;
  [[nodiscard]] bool is_current() const;
  std::vector<std::string> take_errors();

  static HostContext::Function load(const char* name);
  /// Also what WGL leaves out, which is OpenGL 1.1.
  static HostContext::Function load_any(const char* name);
  static void* current_context();
  /// Attaches to the current context.
  static Engine attach(const EngineOptions& options = engine_options());

 private:
  std::vector<std::string> errors_;
  std::unique_ptr<GlWindow> window_;
};

// These work on the current context.

/// Fills the pointers of the functions that it has.
void load_host_gl(bool es);
bool is_desktop_gl();
/// Whether the version is at least the one for its API, as in 32 for 3.2. With 0, that API never has it.
bool has_version(int es, int desktop);
bool has_extension(std::string_view name);

struct FormatFacts {
  PixelFormat format;
  const char* name;
  GLenum internal_format;
  int channels;
  bool is_bytes;
  bool is_renderable;  ///< On every driver with float targets.
};

const std::vector<FormatFacts>& all_formats();
const FormatFacts& facts_of(PixelFormat format);

enum class Storage { Mutable, Immutable };

/// `stored` is in GL's order, and in 0..255 for 8-bit formats; without it the texture holds zeros. The
/// default filter is kept, which makes the texture incomplete for whoever samples it carelessly.
TextureView make_texture(PixelFormat format, int width, int height, std::vector<float> stored = {},
                         Storage storage = Storage::Mutable);
/// Draws into `texture`, and has depth and stencil too.
FramebufferView make_framebuffer(const TextureView& texture);
/// The inverse of `make_texture`.
std::vector<float> stored_values(const TextureView& texture);
std::vector<float> stored_values(const FramebufferView& framebuffer);

/// `count` whole numbers in 0..255, no two neighbours alike.
std::vector<float> varied_bytes(int count);
/// The same numbers as a uint8 tensor.
Tensor byte_tensor(const Engine& engine, const Shape& shape, const std::vector<float>& bytes);
std::vector<float> as_floats(const Array& array);

}  // namespace tessera::testing
