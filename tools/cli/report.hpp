#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/conveyor.hpp"
#include "tools/pipeline/stream.hpp"

namespace tessera::cli {

/// What became of one input.
struct Outcome {
  std::string input;
  std::string status;  ///< "done", "skipped" or "failed".
  std::vector<std::string> outputs;
  std::string error;
  std::optional<std::int64_t> frames;
  std::optional<StageTimes> times;
};

/// The file of `--report`, to which each run adds its lines.
class Report {
 public:
  /// An empty path writes nothing, and "-" is stdout. Refuses a file that holds anything but a report.
  Report(const std::string& path, std::string renderer);
  void add(const Outcome& outcome) const;

 private:
  std::string renderer_;
  std::optional<pipeline::LogFile> file_;
};

}  // namespace tessera::cli
