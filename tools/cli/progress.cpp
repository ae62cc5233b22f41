#include "tools/cli/progress.hpp"

#include <unistd.h>

#include <system_error>

#include <tessera/error.hpp>

#include "tools/cli/json.hpp"
#include "tools/pipeline/command_line.hpp"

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

void Progress::advance() {
  ++count_;
  const double now = seconds();
  const bool is_due =
      on_terminal_ ? !bar_shown_ || now > shown_at_seconds_ + 0.1 : now > shown_at_seconds_ + 5;
  if (!is_due || count_ == total_) return;
  shown_at_seconds_ = now;

  const double rate = static_cast<double>(count_) / now;
  std::string line =
      fmt::format("{}{} {}, {:.1f}/s", count_, total_ ? fmt::format("/{}", *total_) : "", unit_, rate);
  if (total_) line += fmt::format(", {} left", clock_time(static_cast<double>(*total_ - count_) / rate));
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

std::string Progress::pace() const {
  return fmt::format("{:.2f} s ({:.1f} {}/s)", seconds(), static_cast<double>(count_) / seconds(), unit_);
}

void Progress::erase_bar() {
  if (bar_shown_) std::fputs("\r\33[K", stderr);
  bar_shown_ = false;
}

Report::Report(std::string path, std::string renderer)
    : path_(std::move(path)), renderer_(std::move(renderer)) {
  if (path_.empty()) return;
  std::FILE* file = path_ == "-" ? fdopen(dup(STDOUT_FILENO), "w") : std::fopen(path_.c_str(), "we");
  if (file == nullptr) fail_to_write();
  file_.reset(file, std::fclose);
}

void Report::add(const Outcome& outcome) {
  if (!file_) return;
  std::vector<std::string> outputs;
  outputs.reserve(outcome.outputs.size());
  for (const std::string& path : outcome.outputs) outputs.push_back(json_string(path));
  std::string line = fmt::format(R"({{"version":1,"input":{},"status":"{}","outputs":[{}])",
                                 json_string(outcome.input), outcome.status, pipeline::join(outputs, ","));
  if (!outcome.error.empty()) line += R"(,"error":)" + json_string(outcome.error);
  if (outcome.frames) line += fmt::format(R"(,"frames":{})", *outcome.frames);
  if (outcome.times) {
    line += fmt::format(R"(,"decodeMs":{:.3f},"gpuMs":{:.3f},"encodeMs":{:.3f})", outcome.times->decode_ms,
                        outcome.times->gpu_ms, outcome.times->encode_ms);
  }
  line += R"(,"renderer":)" + json_string(renderer_) + "}\n";
  if (std::fputs(line.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0) fail_to_write();
}

void Report::fail_to_write() const {
  throw Error(ErrorCode::Io,
              fmt::format("cannot write {}: {}", path_, std::generic_category().message(errno)));
}

}  // namespace tessera::cli
