#pragma once

// What a run tells of itself. Each class is used by one thread at a time.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/conveyor.hpp"

namespace tessera::cli {

/// On stderr: a bar on a terminal, and otherwise a line every few seconds.
class Progress {
 public:
  /// `unit` is plural, such as "files".
  Progress(std::string unit, std::optional<std::int64_t> total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase_bar(); }

  void advance();
  /// Prints a line, clear of the bar.
  void say(const std::string& line);
  /// Such as "2.5 s (40.0 files/s)".
  [[nodiscard]] std::string pace() const;

 private:
  using Clock = std::chrono::steady_clock;
  [[nodiscard]] double seconds() const;
  void erase_bar();

  std::string unit_;
  std::optional<std::int64_t> total_;
  std::int64_t count_ = 0;
  bool on_terminal_;
  bool bar_shown_ = false;
  Clock::time_point start_ = Clock::now();
  double shown_at_seconds_ = 0;
};

/// What became of one input.
struct Outcome {
  std::string input;
  std::string status;  ///< "done", "skipped" or "failed".
  std::vector<std::string> outputs;
  std::string error;
  std::optional<std::int64_t> frames;
  std::optional<StageTimes> times;
};

/// The file of `--report`. Lines are written as they come, so that a killed run leaves those that it had.
class Report {
 public:
  /// An empty path writes nothing, and "-" is stdout.
  Report(std::string path, std::string renderer);
  void add(const Outcome& outcome);

 private:
  [[noreturn]] void fail_to_write() const;

  std::string path_;
  std::string renderer_;
  std::shared_ptr<std::FILE> file_;
};

}  // namespace tessera::cli
