#include "tools/cli/report.hpp"

#include <filesystem>

#include "tools/cli/json.hpp"
#include "tools/pipeline/command_line.hpp"

namespace tessera::cli {
namespace {

bool holds_something_else(const std::string& path) {
  std::error_code missing;
  if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return false;
  // Such as /dev/stderr, where that is a log which the shell opened.
  if (path.starts_with("/dev/std") || path.starts_with("/dev/fd/")) return false;
  const std::string first = pipeline::InputStream(path).read_line(1 << 16);
  return !first.empty() &&
         !(first.starts_with(R"({"version":)") && first.find(R"(,"status":")") != std::string::npos);
}

}  // namespace

Report::Report(const std::string& path, std::string renderer) : renderer_(std::move(renderer)) {
  if (path.empty()) return;
  if (holds_something_else(path))
    pipeline::fail_usage("--report {}: this file exists, and is not a report", path);
  file_.emplace(path);
}

void Report::add(const Outcome& outcome) const {
  if (!file_) return;
  Json line{
      {"version", 1}, {"input", outcome.input}, {"status", outcome.status}, {"outputs", outcome.outputs}};
  if (!outcome.error.empty()) line["error"] = outcome.error;
  if (outcome.frames) line["frames"] = *outcome.frames;
  if (outcome.times) {
    line["decodeMs"] = rounded(outcome.times->decode_ms, 3);
    line["gpuMs"] = rounded(outcome.times->gpu_ms, 3);
    line["encodeMs"] = rounded(outcome.times->encode_ms, 3);
  }
  line["renderer"] = renderer_;
  file_->add(json_text(line));
}

}  // namespace tessera::cli
