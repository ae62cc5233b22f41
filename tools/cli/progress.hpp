#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace tessera::cli {

/// On stderr: a bar on a terminal, and otherwise a line every few seconds. For one thread at a time.
class Progress {
 public:
  /// `unit` is plural, such as "files".
  Progress(std::string unit, std::optional<std::int64_t> total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase_bar(); }

  void advance();
  /// Counts one that needed no work, and so tells nothing of the rate.
  void skip();
  /// Prints a line, clear of the bar.
  void say(const std::string& line);
  /// Such as "2.5 s (40.0 files/s)".
  [[nodiscard]] std::string pace() const;

 private:
  using Clock = std::chrono::steady_clock;
  [[nodiscard]] double seconds() const;
  [[nodiscard]] double rate() const;
  void show();
  void erase_bar();

  std::string unit_;
  std::optional<std::int64_t> total_;
  std::int64_t count_ = 0;
  std::int64_t skipped_ = 0;
  double work_began_at_seconds_ = 0;
  bool on_terminal_;
  bool bar_shown_ = false;
  Clock::time_point start_ = Clock::now();
  double shown_at_seconds_ = 0;
};

}  // namespace tessera::cli
