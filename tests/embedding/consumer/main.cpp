// A program outside the project. The build defines WITH_IO, WITH_ONNX and WITH_GLAD for what it links.

#include <tessera/ops.hpp>
#ifdef WITH_IO
#include <tessera/io.hpp>
#endif
#ifdef WITH_ONNX
#include <tessera/onnx.hpp>
#endif
#ifdef WITH_GLAD
#include <EGL/egl.h>
#include <glad/gl.h>
#endif

#include <iostream>

namespace {

bool transposes(const tessera::Engine& engine) {
  const tessera::Tensor x = engine.tensor({2, 2}, {1, 2, 3, 4});
  return transpose(x).read<int>() == std::vector{1, 3, 2, 4} && engine.statistics().passes > 0;
}

/// Errors must be caught across the libraries' borders.
template <class Call>
bool throws(tessera::ErrorCode code, const Call& call) {
  try {
    call();
  } catch (const tessera::Error& error) {
    return error.code() == code;
  }
  return false;
}

}  // namespace

int main() try {
  const auto engine = tessera::Engine::headless({.host_threshold = 0}, {.api = tessera::Api::DesktopGl});
  bool works =
      transposes(engine) && throws(tessera::ErrorCode::InvalidArgument, [] { tessera::Engine::attach({}); });
#ifdef WITH_IO
  works = works && throws(tessera::ErrorCode::Io, [] { tessera::io::read_image("/no/such/file.png"); });
#endif
#ifdef WITH_ONNX
  works = works && throws(tessera::ErrorCode::Io, [] { tessera::onnx::Model::load("/no/such/file.onnx"); });
#endif
#ifdef WITH_GLAD
  // The headless context is still current, and serves as the host's.
  GladGLContext gl{};
  works = works && gladLoadGLContext(&gl, eglGetProcAddress) != 0 &&
          transposes(tessera::Engine::attach({.load_gl = eglGetProcAddress}, {.host_threshold = 0})) &&
          gl.GetError() == GL_NO_ERROR;
#endif
  return works ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
