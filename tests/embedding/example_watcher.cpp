// Linked with the windowed example, in place of some of GLFW, to check its frames. It runs
// TESSERA_TEST_FRAMES of them in a small window, and then a few more at another size.

#define GLFW_INCLUDE_GLCOREARB
#define GL_GLEXT_PROTOTYPES
#include <GLFW/glfw3.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "tests/embedding/spy.hpp"

namespace {

struct Watch {
  tessera::testing::Spy spy;
  int frames = 0;
  int objects_after_first_frame = 0;
  std::size_t settled_heap_bytes = 0;
};

Watch& watch() {
  static Watch the_watch;
  return the_watch;
}

void check(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "frame " << watch().frames << ": " << what << '\n';
  std::_Exit(EXIT_FAILURE);
}

void fail_on_error(GLenum /*source*/, GLenum type, GLuint /*id*/, GLenum /*severity*/, GLsizei /*length*/,
                   const GLchar* message, const void* /*user*/) {
  check(type != GL_DEBUG_TYPE_ERROR, message);
}

std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

void check_picture(GLFWwindow* window, int expected_width) {
  int width = 0;
  int height = 0;
  glfwGetFramebufferSize(window, &width, &height);
  check(width == expected_width, "the window has the wrong size");
  GLint bound = 0;
  glGetIntegerv(GL_READ_FRAMEBUFFER_BINDING, &bound);
  glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
  std::vector<GLuint> pixels(static_cast<std::size_t>(width) * height);
  glReadPixels(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
  glBindFramebuffer(GL_READ_FRAMEBUFFER, bound);
  const auto lit = std::ranges::count_if(pixels, [](GLuint pixel) { return (pixel & 0x808080U) != 0; });
  check(lit > 0 && lit < std::ssize(pixels) / 2, "the window does not show lights in the dark");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker's --wrap chooses the names.
extern "C" {

decltype(glfwCreateWindow) __real_glfwCreateWindow;
decltype(glfwGetProcAddress) __real_glfwGetProcAddress;
decltype(glfwSwapBuffers) __real_glfwSwapBuffers;
decltype(glfwTerminate) __real_glfwTerminate;

GLFWwindow* __wrap_glfwCreateWindow(int /*width*/, int /*height*/, const char* title, GLFWmonitor* monitor,
                                    GLFWwindow* share) {
  watch();
  GLFWwindow* window = __real_glfwCreateWindow(96, 54, title, monitor, share);
  check(window != nullptr, "there is no window");
  glfwMakeContextCurrent(window);
  glDebugMessageCallback(fail_on_error, nullptr);
  glEnable(GL_DEBUG_OUTPUT);
  return window;
}

GLFWglproc __wrap_glfwGetProcAddress(const char* name) {
  return tessera::testing::Spy::load(__real_glfwGetProcAddress, name);
}

void __wrap_glfwSwapBuffers(GLFWwindow* window) {
  const char* asked = std::getenv("TESSERA_TEST_FRAMES");
  const int frames = asked != nullptr ? std::atoi(asked) : 200;
  Watch& state = watch();
  const int frame = ++state.frames;
  if (frame == 1) state.objects_after_first_frame = state.spy.objects_created;
  if (frame == 100) state.settled_heap_bytes = heap_bytes();
  if (frame == frames) {
    std::cout << "after " << frames << " frames: " << state.spy.objects_created << " GL objects, as against "
              << state.objects_after_first_frame << " after the first; " << heap_bytes()
              << " bytes of heap, as against " << state.settled_heap_bytes << " after 100\n";
    check(state.spy.objects_created == state.objects_after_first_frame, "frames create GL objects");
    check(heap_bytes() < state.settled_heap_bytes + 65536, "the heap grows");
    check_picture(window, 96);
    glfwSetWindowSize(window, 75, 101);
  }
  if (frame == frames + 10) {
    check_picture(window, 75);
    glfwSetWindowShouldClose(window, GLFW_TRUE);
  }
  check(state.spy.readbacks == 0 && state.spy.waits == 0, "a frame reads back or waits");
  __real_glfwSwapBuffers(window);
}

void __wrap_glfwTerminate() {
  check(watch().objects_after_first_frame > 0, "the engine did nothing");
  check(watch().spy.live_objects.empty(), "the engine left GL objects behind");
  __real_glfwTerminate();
}
}
// NOLINTEND(readability-identifier-naming)
