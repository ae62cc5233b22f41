#pragma once

// Which files a run reads, and where their results go.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/run_options.hpp"

namespace tessera::cli {

/// Where, in an output folder, Tessera keeps what it knows of the results.
inline constexpr std::string_view notes_folder = ".tessera";

struct Job {
  std::string input;
  /// Where the part of `input` starts that the output folder mirrors.
  std::size_t relative_start = 0;
  bool is_video = false;

  [[nodiscard]] std::string_view relative() const { return std::string_view(input).substr(relative_start); }
};

class JobList {
 public:
  /// Finds the inputs, refuses outputs that would clash with them or with each other, and keeps this shard's.
  /// No output may replace a file of the steps either.
  JobList(const RunOptions& options, const Pipeline& steps);

  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }
  [[nodiscard]] bool writes_folder() const { return writes_folder_; }
  /// Whether the output folder is, or lies in, a folder that inputs come from.
  [[nodiscard]] bool writes_among_inputs() const { return writes_among_inputs_; }
  /// The format of every result, or "same". If empty, pictures are PNG, TIFF or EXR, and all else is .npy.
  [[nodiscard]] const std::string& format() const { return format_; }
  /// The same for one job, as its file's extension is to be spelled. A video always has one.
  [[nodiscard]] std::string format(const Job& job) const;
  /// The job's path in the output folder, without an extension. Several results go in a folder of this name.
  [[nodiscard]] std::string stem(const Job& job) const;
  /// Where the job's result goes if it has only one: a path for each format that it may have. One for
  /// TIFF or EXR is left out while no such file exists.
  [[nodiscard]] std::vector<std::string> possible_outputs(const Job& job) const;
  /// Whether this file is an input of any shard, under any name.
  [[nodiscard]] bool is_input(const std::string& path) const;

 private:
  void add(const std::string& path);
  void add_folder(const std::string& folder);
  void choose_destination(bool is_batch);
  void refuse_replacing_inputs();
  void refuse_report_among_outputs() const;
  void refuse_shared_outputs() const;

  const RunOptions& options_;
  const Pipeline& steps_;
  std::vector<Job> jobs_;
  std::vector<Identity> identities_;  ///< Of all that is read, sorted.
  bool writes_folder_ = false;
  bool writes_among_inputs_ = false;
  bool reads_output_folder_ = false;
  std::string format_;
};

}  // namespace tessera::cli
