#pragma once

#include <memory>

#include <tessera/options.hpp>

namespace tessera::gl {

struct Egl;

/// A headless engine's own context.
class EglContext {
 public:
  /// Opens the chosen device, or throws. The new context is not current.
  static std::unique_ptr<EglContext> open(const HeadlessOptions& options);
  /// The same on an `EGLDisplay`. Null if that does not work.
  static std::unique_ptr<EglContext> create(const Egl& egl, void* display, const HeadlessOptions& options);

  struct State;
  explicit EglContext(std::unique_ptr<State> state);
  EglContext(const EglContext&) = delete;
  EglContext& operator=(const EglContext&) = delete;
  ~EglContext();

  /// Makes the context current on this thread, or throws.
  void enter();
  /// Brings back the context that `enter` displaced. If there was none, this one stays current.
  void leave();
  /// Leaves this thread without a context, if this is the one that it has.
  void release();

  [[nodiscard]] HostContext::Function load(const char* name) const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tessera::gl
