#pragma once

// GL contexts as a host makes them, each with a small window of its own.

#include <memory>
#include <stdexcept>
#include <string>

#include <tessera/options.hpp>

namespace tessera::testing {

struct WindowOptions {
  bool es = true;              ///< ES 3.0 or later, or else desktop OpenGL 3.3 or later.
  bool compatibility = false;  ///< That profile of desktop OpenGL.
  void* shared = nullptr;      ///< A context to share objects with.
};

class GlWindow {
 public:
  static constexpr int size = 8;

  GlWindow() = default;
  GlWindow(const GlWindow&) = delete;
  GlWindow& operator=(const GlWindow&) = delete;
  virtual ~GlWindow() = default;

  virtual void set_current(bool current) const = 0;
  [[nodiscard]] virtual void* context() const = 0;
};

struct WindowSystem {
  std::unique_ptr<GlWindow> (*open)(const WindowOptions& options);
  HostContext::Function (*load)(const char* name);
  void* (*current_context)();
};

/// WGL on Windows, and elsewhere EGL on the profile's device.
const WindowSystem& native_windows();

template <class Result>
Result must(Result result, const std::string& step) {
  if (!result) throw std::runtime_error("the host's " + step + " failed");
  return result;
}

}  // namespace tessera::testing
