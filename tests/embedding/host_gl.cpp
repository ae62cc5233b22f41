#include "tests/embedding/host.hpp"

#define GLAD_GL_IMPLEMENTATION
#include "tests/embedding/host_gl.h"

#ifdef _WIN32
#include <windows.h>
#endif

void tessera::testing::load_host_gl(bool es) {
  const auto load = [](const char* name) {
    GLADapiproc function = Host::load(name);
#ifdef _WIN32
    if (function == nullptr)
      function = reinterpret_cast<GLADapiproc>(GetProcAddress(GetModuleHandleA("opengl32.dll"), name));
#endif
    return function;
  };
  must((es ? gladLoadGLES2 : gladLoadGL)(load), "loading of GL");
}
