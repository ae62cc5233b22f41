#pragma once

#include <string>
#include <vector>

#include "tools/cli/frames.hpp"
#include "tools/cli/report.hpp"

namespace tessera::cli {

struct VideoJob {
  std::string input;
  std::vector<std::string> partners;
  std::string out;
  std::string format;  ///< Of video, or "jsonl".
};

/// Runs the steps on each frame. The input is `piped` if that is not null. Notes the frames, the times and
/// the output in `outcome`, as far as it got.
void convert_video(const RunOptions& options, const Pipeline& steps, const VideoJob& job, InputStream* piped,
                   Outcome& outcome);

/// A run whose one input is a video, and whose output is one file. Returns the exit status.
int run_video(const RunOptions& options, InputStream* piped);

}  // namespace tessera::cli
