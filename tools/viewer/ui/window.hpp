#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <glm/ext/vector_double2.hpp>
#include <glm/ext/vector_int2.hpp>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <tessera/options.hpp>

struct GLFWwindow;

namespace tessera::viewer {

/// A press that may be a shortcut.
struct Key {
  enum class Name { Character, Up, Down, Left, Right, Home, End, PageUp, PageDown, Escape, Help };
  Name name = Name::Character;
  unsigned character = 0;  ///< As the keyboard's layout gives it.
};

/// The one GLFW window, its ES context and Dear ImGui.
class Window {
 public:
  /// In anything smaller the panels would overlap.
  static constexpr int least_width = 960;
  static constexpr int least_height = 540;

  /// Throws `NoDevice` if there is no display.
  Window(glm::ivec2 size, bool visible);
  ~Window();
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  [[nodiscard]] static HostContext host();
  [[nodiscard]] bool should_close() const;
  [[nodiscard]] glm::ivec2 framebuffer_size() const;
  /// Of the display: 2 where pixels are twice as dense as usual.
  [[nodiscard]] float scale() const;
  void set_title(const std::string& title);

  /// Takes events, and tells whether any calls for a new frame. Sleeps up to `timeout` for one.
  bool wait(std::chrono::duration<double> timeout);
  /// Whether keys or clicks are waiting for their frames.
  [[nodiscard]] bool has_events() const { return !events_.empty(); }
  /// The file or folder that was dropped on the window since the last call.
  std::optional<std::string> take_drop() { return std::exchange(drop_, std::nullopt); }

  /// Starts a frame, with the next key or change of the mouse if `take_event`. One a frame loses none when
  /// frames are slow, and a click lands where it was made.
  std::optional<Key> begin_frame(bool take_event);
  /// Draws the frame into the bound framebuffer.
  void end_frame();
  void present();

 private:
  struct KeyEvent {
    unsigned character = 0;  ///< Either this, or the rest.
    int key = 0;
    int scancode = 0;
    int action = 0;
    int modifiers = 0;
  };
  struct Mouse {
    glm::dvec2 place{0};
    std::array<bool, 3> buttons{};
    bool has_moved = false;  ///< Otherwise a button has changed.
  };
  using Event = std::variant<KeyEvent, Mouse>;
  struct Glfw {
    Glfw();
    ~Glfw();
  };

  static Window& of(GLFWwindow* handle);
  void queue_mouse(bool has_moved);
  std::optional<Key> deliver_event();

  Glfw glfw_;
  GLFWwindow* handle_ = nullptr;
  std::string title_;
  std::deque<Event> events_;
  Mouse latest_mouse_;
  Mouse delivered_mouse_;
  std::optional<std::string> drop_;
  bool disturbed_ = true;
};

}  // namespace tessera::viewer
