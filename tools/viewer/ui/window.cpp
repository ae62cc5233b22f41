#include "tools/viewer/ui/window.hpp"

#define GLFW_INCLUDE_ES3
#include <GLFW/glfw3.h>
#include <backends/imgui_impl_glfw.h>
#include <backends/imgui_impl_opengl3.h>
#include <fmt/core.h>
#include <imgui.h>

#include <algorithm>

#include <tessera/error.hpp>

namespace tessera::viewer {
namespace {

[[noreturn]] void fail_to_open(const char* problem) {
  const char* reason = nullptr;
  glfwGetError(&reason);
  throw Error(ErrorCode::NoDevice,
              fmt::format("{} ({}). `tessera run` takes the same input and steps, and needs no display",
                          problem, reason != nullptr ? reason : "GLFW gave no reason"));
}

std::optional<Key> named_key(int key) {
  switch (key) {
    case GLFW_KEY_UP:
      return Key{Key::Name::Up};
    case GLFW_KEY_DOWN:
      return Key{Key::Name::Down};
    case GLFW_KEY_LEFT:
      return Key{Key::Name::Left};
    case GLFW_KEY_RIGHT:
      return Key{Key::Name::Right};
    case GLFW_KEY_HOME:
      return Key{Key::Name::Home};
    case GLFW_KEY_END:
      return Key{Key::Name::End};
    case GLFW_KEY_PAGE_UP:
      return Key{Key::Name::PageUp};
    case GLFW_KEY_PAGE_DOWN:
      return Key{Key::Name::PageDown};
    case GLFW_KEY_ESCAPE:
      return Key{Key::Name::Escape};
    case GLFW_KEY_F1:
      return Key{Key::Name::Help};
    default:
      return std::nullopt;
  }
}

}  // namespace

Window::Glfw::Glfw() {
  if (glfwInit() == GLFW_FALSE) fail_to_open("there is no display to open a window on");
}

Window::Glfw::~Glfw() { glfwTerminate(); }

Window& Window::of(GLFWwindow* handle) { return *static_cast<Window*>(glfwGetWindowUserPointer(handle)); }

Window::Window(glm::ivec2 size, bool visible) {
  glfwWindowHint(GLFW_CLIENT_API, GLFW_OPENGL_ES_API);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_DEPTH_BITS, 0);
  glfwWindowHint(GLFW_STENCIL_BITS, 0);
  glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
  glfwWindowHint(GLFW_VISIBLE, visible ? GLFW_TRUE : GLFW_FALSE);
  handle_ = glfwCreateWindow(size.x, size.y, "tessera-view", nullptr, nullptr);
  if (handle_ == nullptr) fail_to_open("the display offers no OpenGL ES 3 window");
  glfwSetWindowSizeLimits(handle_, least_width, least_height, GLFW_DONT_CARE, GLFW_DONT_CARE);
  glfwMakeContextCurrent(handle_);
  glfwSwapInterval(1);
  glfwSetWindowUserPointer(handle_, this);

  // Dear ImGui calls those of these that it replaces.
  constexpr auto disturb = [](GLFWwindow* handle, auto...) { of(handle).disturbed_ = true; };
  glfwSetCursorEnterCallback(handle_, disturb);
  glfwSetScrollCallback(handle_, disturb);
  glfwSetWindowFocusCallback(handle_, disturb);
  glfwSetFramebufferSizeCallback(handle_, disturb);
  glfwSetWindowRefreshCallback(handle_, disturb);
  glfwGetCursorPos(handle_, &latest_mouse_.place.x, &latest_mouse_.place.y);
  delivered_mouse_ = latest_mouse_;
  glfwSetCursorPosCallback(handle_, [](GLFWwindow* handle, double x, double y) {
    of(handle).latest_mouse_.place = {x, y};
    of(handle).queue_mouse(true);
  });
  glfwSetMouseButtonCallback(handle_, [](GLFWwindow* handle, int button, int action, int /*modifiers*/) {
    Window& window = of(handle);
    if (button >= std::ssize(window.latest_mouse_.buttons)) return;
    window.latest_mouse_.buttons.at(button) = action == GLFW_PRESS;
    window.queue_mouse(false);
  });
  glfwSetDropCallback(handle_, [](GLFWwindow* handle, int count, const char** paths) {
    if (count > 0) of(handle).drop_ = paths[0];
  });

  ImGui::CreateContext();
  ImGui::GetIO().IniFilename = nullptr;
  ImGui::GetIO().ConfigInputTextCursorBlink = false;  // An idle window draws no frames.
  ImGui_ImplGlfw_InitForOpenGL(handle_, true);
  ImGui_ImplOpenGL3_Init("#version 300 es");

  glfwSetKeyCallback(handle_, [](GLFWwindow* handle, int key, int scancode, int action, int modifiers) {
    std::deque<Event>& events = of(handle).events_;
    // A held key must not run on after its release.
    if (action != GLFW_REPEAT || events.empty())
      events.emplace_back(KeyEvent{0, key, scancode, action, modifiers});
  });
  glfwSetCharCallback(handle_, [](GLFWwindow* handle, unsigned character) {
    of(handle).events_.emplace_back(KeyEvent{character});
  });
}

Window::~Window() {
  ImGui_ImplOpenGL3_Shutdown();
  ImGui_ImplGlfw_Shutdown();
  ImGui::DestroyContext();
}

HostContext Window::host() {
  return {.load_gl = glfwGetProcAddress, .current_context = glfwGetCurrentContext};
}

bool Window::should_close() const { return glfwWindowShouldClose(handle_) == GLFW_TRUE; }

glm::ivec2 Window::framebuffer_size() const {
  glm::ivec2 size;
  glfwGetFramebufferSize(handle_, &size.x, &size.y);
  return size;
}

float Window::scale() const {
  float scale = 1;
  glfwGetWindowContentScale(handle_, &scale, nullptr);
  return scale;
}

void Window::set_title(const std::string& title) {
  if (std::exchange(title_, title) != title) glfwSetWindowTitle(handle_, title.c_str());
}

bool Window::wait(std::chrono::duration<double> timeout) {
  if (timeout.count() > 0 && events_.empty() && !disturbed_) {
    glfwWaitEventsTimeout(timeout.count());
  } else {
    glfwPollEvents();
  }
  return std::exchange(disturbed_, false) || has_events();
}

void Window::queue_mouse(bool has_moved) {
  latest_mouse_.has_moved = has_moved;
  // Of several moves in a row, only the last counts.
  const Mouse* before = events_.empty() ? nullptr : std::get_if<Mouse>(&events_.back());
  if (has_moved && before != nullptr && before->has_moved) events_.pop_back();
  events_.emplace_back(latest_mouse_);
}

std::optional<Key> Window::deliver_event() {
  while (!events_.empty()) {
    const Event next = events_.front();
    events_.pop_front();
    if (const Mouse* mouse = std::get_if<Mouse>(&next)) {
      delivered_mouse_ = *mouse;
      return std::nullopt;
    }
    const auto& event = std::get<KeyEvent>(next);
    if (event.character != 0) {
      ImGui_ImplGlfw_CharCallback(handle_, event.character);
      return Key{.character = event.character};
    }
    ImGui_ImplGlfw_KeyCallback(handle_, event.key, event.scancode, event.action, event.modifiers);
    // A printable key acts through its character. Dear ImGui must see any other down for a frame.
    if (event.key >= GLFW_KEY_ESCAPE || (event.modifiers & GLFW_MOD_CONTROL) != 0) {
      return event.action == GLFW_RELEASE ? std::nullopt : named_key(event.key);
    }
  }
  return std::nullopt;
}

std::optional<Key> Window::begin_frame(bool take_event) {
  const bool mouse_lags =
      std::ranges::any_of(events_, [](const Event& event) { return std::holds_alternative<Mouse>(event); });
  const std::optional<Key> key = take_event ? deliver_event() : std::nullopt;
  ImGui_ImplOpenGL3_NewFrame();
  ImGui_ImplGlfw_NewFrame();
  // Before 1.87, Dear ImGui has no queue of its own, and takes the mouse as it is now.
  constexpr bool imgui_polls_mouse = IMGUI_VERSION_NUM < 18700;
  if (imgui_polls_mouse && mouse_lags) {
    ImGuiIO& io = ImGui::GetIO();
    io.MousePos = {static_cast<float>(delivered_mouse_.place.x),
                   static_cast<float>(delivered_mouse_.place.y)};
    std::ranges::copy(delivered_mouse_.buttons, std::begin(io.MouseDown));
  }
  ImGui::NewFrame();
  return key;
}

void Window::end_frame() {
  ImGui::Render();
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
  glGetError();  // A back end built for desktop GL asks for the polygon mode, which ES lacks.
}

void Window::present() { glfwSwapBuffers(handle_); }

}  // namespace tessera::viewer
