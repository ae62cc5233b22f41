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
  const std::string first = InputStream(path).read_line(1 << 16);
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
  file_->add(line + R"(,"renderer":)" + json_string(renderer_) + "}");
}

}  // namespace tessera::cli
