#pragma once

#include <cstdint>
#include <string>

#include "tools/cli/jobs.hpp"

namespace tessera::cli {

/// Ends the folder of an input's several results, once all of them are there.
inline constexpr std::string_view done_marker = "/.tessera-done";

/// The file in an output folder that tells which pipeline writes there. It is only written when that changes,
/// so whatever is older than it came from another pipeline.
class PipelineRecord {
 public:
  /// With `--resume`, refuses a folder that has the record of another pipeline. Otherwise replaces that.
  PipelineRecord(const RunOptions& options, const Pipeline& steps);

  /// Whether this pipeline has written the job's results since its input last changed.
  [[nodiscard]] bool is_done(const JobList& list, const Job& job) const;

 private:
  std::int64_t written_ns_ = 0;
};

}  // namespace tessera::cli
