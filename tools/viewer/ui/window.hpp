#pragma once

#include <chrono>
#include <deque>
#include <glm/ext/vector_int2.hpp>
#include <optional>
#include <string>
#include <utility>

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
  /// The file or folder that was dropped on the window since the last call.
  std::optional<std::string> take_drop() { return std::exchange(drop_, std::nullopt); }

  /// Starts a frame, with the next key if `take_key`. One key a frame loses none when frames are slow.
  std::optional<Key> begin_frame(bool take_key);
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
  struct Glfw {
    Glfw();
    ~Glfw();
  };

  static Window& of(GLFWwindow* handle);
  std::optional<Key> deliver_key();

  Glfw glfw_;
  GLFWwindow* handle_ = nullptr;
  std::string title_;
  std::deque<KeyEvent> keys_;
  std::optional<std::string> drop_;
  bool disturbed_ = true;
};

}  // namespace tessera::viewer
