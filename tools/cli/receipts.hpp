#pragma once

// What batches have written into an output folder, known by contents and never by times.
//
// A receipt says that some work gave files with these hashes. That stays true whatever becomes of the files,
// so receipts are only ever added, and come before their files. A lost one costs no more than doing the work
// again.

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tools/cli/jobs.hpp"
#include "tools/pipeline/stream.hpp"

namespace tessera::cli {

std::uint64_t hash_of(std::span<const std::byte> bytes, std::uint64_t seed = 0);
/// The same of a file of any size.
std::uint64_t hash_of_file(const std::string& path, std::uint64_t seed = 0);

/// One of a job's results.
struct Product {
  std::string ending;  ///< What follows the job's stem in its path, such as ".png" or "/scores.npy".
  io::Bytes bytes;
};

/// Any thread may call the members.
class Receipts {
 public:
  /// Reads those of all shards, if this run needs them. Writes nothing yet.
  Receipts(const RunOptions& options, const JobList& list);

  /// Seeds the hash of a job's input, which seeds that of each partner in turn. The last is the job's work,
  /// and stands for all that decides its results.
  [[nodiscard]] std::uint64_t seed_of(std::uint64_t pipeline, const Job& job) const;
  /// The paths of this work's results if all of them are there and unchanged, and otherwise none.
  [[nodiscard]] std::vector<std::string> finished(std::uint64_t work, const Job& job) const;
  /// Whether an earlier run wrote a result here.
  [[nodiscard]] bool has_results() const { return !written_.empty(); }
  /// Whether the file lies among the inputs, and is not as a batch wrote it.
  [[nodiscard]] bool is_users(const std::string& path) const;

  void add(std::uint64_t work, const Job& job, const std::vector<Product>& products);
  /// For a result that is too large to hold, once it is in its file.
  void add_written(std::uint64_t work, const Job& job, const std::string& ending);

 private:
  /// The ending and the hash of each result.
  using Files = std::vector<std::pair<std::string, std::uint64_t>>;

  void read(const std::string& path);
  void log(std::uint64_t work, const Files& files);
  [[nodiscard]] std::uint64_t hash_of_name(const std::string& path) const;
  [[nodiscard]] std::optional<std::uint64_t> hash_of_output(const std::string& path) const;

  const RunOptions& options_;
  const JobList& list_;
  std::string folder_;
  std::unordered_multimap<std::uint64_t, Files> files_by_work_;
  std::unordered_set<std::uint64_t> written_;
  std::mutex log_mutex_;
  std::optional<LogFile> log_;
};

}  // namespace tessera::cli
