#include "tools/cli/report.hpp"

#include <unistd.h>

#include <system_error>

#include <tessera/error.hpp>

#include "tools/cli/json.hpp"
#include "tools/pipeline/command_line.hpp"

namespace tessera::cli {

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
