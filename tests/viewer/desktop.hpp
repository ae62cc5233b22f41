#pragma once

// Runs the real tessera-view on an X server of the test's own, and uses it as a person would.

#include <sys/types.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/support.hpp"

namespace tessera::testing {

using Words = std::vector<std::string>;
using Rgb = std::array<int, 3>;

/// A child process. If it is still running at the end of the scope, it is ended.
class Child {
 public:
  /// Runs `words` in `folder`, with stdout and stderr going to the file `log`.
  Child(const Words& words, const std::string& folder, const std::string& log);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The exit status, once it has ended.
  std::optional<int> status();
  int wait();
  void signal(int number) const;
  [[nodiscard]] std::string output() const;
  /// User and system time so far.
  [[nodiscard]] double cpu_seconds() const;

 private:
  pid_t pid_ = 0;
  std::string log_;
  std::optional<int> status_;
};

struct Outcome {
  int status = 0;
  std::string output;
};
/// Runs tessera-view to its end.
Outcome run_viewer(const TemporaryFolder& folder, const Words& arguments, bool with_display = true);

/// Runs a line in a shell that finds the built programs by their names, and requires that it succeeds.
void run_shell(const TemporaryFolder& folder, const std::string& line);

struct Point {
  int x = 0;
  int y = 0;
  bool operator==(const Point&) const = default;
};

/// A line of the transcript.
struct Item {
  std::string key;
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  std::string text;

  /// The point at these shares of the width and the height.
  [[nodiscard]] Point at(double across = 0.5, double down = 0.5) const;
};

/// An open window. Whatever waits here polls for its condition, and fails the test only after minutes.
class OpenViewer {
 public:
  /// Returns once the window is idle.
  OpenViewer(const TemporaryFolder& folder, const Words& arguments);

  /// As xdotool names them.
  void press(const Words& keys);
  void type(const std::string& text);
  void enter(const std::string& text);
  void move(Point to);
  /// Waits for the frames that follow, since the window reads the pointer's place when it draws.
  void click(Point at);
  void wheel(int notches);
  void drag(Point from, Point to);
  /// Sends xdotool's commands while the window draws no frame, as during a long run.
  void while_blocked(const Words& commands);
  /// Types a number into a slider.
  void set_slider(const std::string& key, const std::string& number);
  /// Presses the button, and returns what the clipboard then holds.
  std::string copy_command();
  /// Drags a file onto the window, as a file manager does.
  void drop(const std::string& path);

  void await(const std::string& what, const std::function<bool()>& holds);
  /// Waits until the window is idle with an item whose text is `text`, or holds `part`.
  Item expect(const std::string& key, const std::string& text);
  Item expect_part(const std::string& key, const std::string& part);
  void expect_none(const std::string& key);
  /// On the X server's screen, within 2 in each channel.
  void expect_pixel(Point at, Rgb colour);

  /// From the transcript as `await` last read it.
  [[nodiscard]] std::vector<Item> items(const std::string& key) const;
  [[nodiscard]] Item item(const std::string& key) const;
  [[nodiscard]] Words texts(const std::string& key) const;
  /// The text with this key in the row of a list or table that `row` is.
  [[nodiscard]] std::string text_in(const Item& row, const std::string& key) const;
  /// The middle of a cell of the picture.
  [[nodiscard]] Point cell(int x, int y) const;
  [[nodiscard]] Rgb pixel(Point at) const;
  /// Changes whenever a frame is drawn.
  [[nodiscard]] long frame_stamp() const;
  Child& process() { return process_; }

 private:
  void xdotool(Words words);
  /// Sends input, and waits until the window has drawn because of it and is idle again.
  void settle_after(const Words& words);

  const TemporaryFolder& folder_;
  Child process_;
  std::vector<Item> items_;
  unsigned long window_ = 0;
  Point pointer_;
};

std::string read_text(const std::string& path);
void write_text(const std::string& path, const std::string& text);
/// 0, 1, 2 and so on.
void write_counting(const std::string& path, const Shape& shape);
Rgb grey(double share);
/// Within a large cell, clear of its number and its borders.
Point beside_number(Point middle);

}  // namespace tessera::testing
