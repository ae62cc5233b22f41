#include "tests/embedding/host.hpp"

#define GLAD_GL_IMPLEMENTATION
#include "tests/embedding/host_gl.h"

#ifdef _WIN32
#include <windows.h>
#endif

namespace tessera::testing {

HostContext::Function Host::load_any(const char* name) {
  HostContext::Function function = load(name);
#ifdef _WIN32
  if (function == nullptr)
    function =
        reinterpret_cast<HostContext::Function>(GetProcAddress(GetModuleHandleA("opengl32.dll"), name));
#endif
  return function;
}

void load_host_gl(bool es) { must((es ? gladLoadGLES2 : gladLoadGL)(Host::load_any), "loading of GL"); }

}  // namespace tessera::testing
