#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/conveyor.hpp"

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
