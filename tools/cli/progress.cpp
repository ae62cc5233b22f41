#include "tools/cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace tessera::cli {
namespace {

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(std::string unit, std::optional<std::int64_t> total)
    : unit_(std::move(unit)), total_(total), on_terminal_(isatty(STDERR_FILENO) == 1) {}

double Progress::seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

double Progress::rate() const {
  return count_ == skipped_ ? 0
                            : static_cast<double>(count_ - skipped_) / (seconds() - work_began_at_seconds_);
}

void Progress::advance() {
  ++count_;
  // A video's total may be an estimate.
  if (total_ && count_ > *total_) total_.reset();
  show();
}

void Progress::skip() {
  if (count_ == skipped_) work_began_at_seconds_ = seconds();
  ++skipped_;
  advance();
}

void Progress::show() {
  const double now = seconds();
  const bool is_due =
      on_terminal_ ? !bar_shown_ || now > shown_at_seconds_ + 0.1 : now > shown_at_seconds_ + 5;
  if (!is_due || count_ == total_) return;
  shown_at_seconds_ = now;

  std::string line = fmt::format("{}{} {}", count_, total_ ? fmt::format("/{}", *total_) : "", unit_);
  if (count_ > skipped_) {
    line += fmt::format(", {:.1f}/s", rate());
    if (total_) line += fmt::format(", {} left", clock_time(static_cast<double>(*total_ - count_) / rate()));
  }
  if (!on_terminal_) return say(line);
  if (total_) {
    constexpr std::int64_t width = 24;
    line = fmt::format("[{:<{}}] {}", std::string(static_cast<std::size_t>(width * count_ / *total_), '#'),
                       width, line);
  }
  std::fputs(("\r" + line + "\33[K").c_str(), stderr);
  bar_shown_ = true;
}

void Progress::say(const std::string& line) {
  erase_bar();
  std::fputs((line + "\n").c_str(), stderr);
}

std::string Progress::pace() const { return fmt::format("{:.2f} s ({:.1f} {}/s)", seconds(), rate(), unit_); }

void Progress::erase_bar() {
  if (bar_shown_) std::fputs("\r\33[K", stderr);
  bar_shown_ = false;
}

}  // namespace tessera::cli
