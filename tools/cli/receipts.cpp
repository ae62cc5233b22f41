#include "tools/cli/receipts.hpp"

#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <memory>

// Each run starts its lines with the heading. A receipt is then one line with tabs between its words: the
// ending and the hash of each result, and the work. That comes last, so a line that was cut short is no
// receipt.

namespace tessera::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "tessera receipts 1";
constexpr std::size_t hash_digits = 16;

std::uint64_t hash_of_text(std::string_view text, std::uint64_t seed = 0) {
  return hash_of(std::as_bytes(std::span(text)), seed);
}

/// A damaged one is 0, which matches nothing.
std::uint64_t parse_hash(const std::string& word) {
  std::uint64_t hash = 0;
  if (word.size() == hash_digits) std::from_chars(word.data(), word.data() + word.size(), hash, 16);
  return hash;
}

}  // namespace

std::uint64_t hash_of(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

std::uint64_t hash_of_file(const std::string& path, std::uint64_t seed) {
  const std::unique_ptr<XXH64_state_t, decltype(&XXH64_freeState)> state(XXH64_createState(),
                                                                         XXH64_freeState);
  XXH64_reset(state.get(), seed);
  InputStream file(path);
  io::Bytes chunk(1 << 16);
  while (const std::size_t count = file.read(chunk)) XXH64_update(state.get(), chunk.data(), count);
  return XXH64_digest(state.get());
}

Receipts::Receipts(const RunOptions& options, const JobList& list)
    : options_(options), list_(list), folder_(fs::path(options.out) / notes_folder) {
  if (!options.resume && !list.writes_among_inputs()) return;
  std::error_code missing;
  for (const fs::path& path : fs::directory_iterator(folder_, missing)) {
    if (path.filename().native().starts_with("receipts")) read(path);
  }
}

void Receipts::read(const std::string& path) {
  std::ifstream file(path);
  bool is_this_version = false;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = split(line, '\t');
    if (line.starts_with("tessera")) is_this_version = words.front() == heading;
    if (!is_this_version || words.size() < 3 || words.size() % 2 == 0) continue;
    Files files;
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
      files.emplace_back(words[i], parse_hash(words[i + 1]));
      written_.insert(files.back().second);
    }
    const std::uint64_t work = parse_hash(words.back());
    const auto [first, last] = files_by_work_.equal_range(work);
    if (std::none_of(first, last, [&](const auto& known) { return known.second == files; }))
      files_by_work_.emplace(work, std::move(files));
  }
}

/// Only of the part within the output folder, which may be moved.
std::uint64_t Receipts::hash_of_name(const std::string& path) const {
  return hash_of_text(path.substr((fs::path(options_.out) / "").native().size()));
}

std::optional<std::uint64_t> Receipts::hash_of_output(const std::string& path) const {
  std::error_code missing;
  if (!fs::is_regular_file(path, missing)) return {};
  return hash_of_file(path, hash_of_name(path));
}

std::uint64_t Receipts::seed_of(std::uint64_t pipeline, const Job& job) const {
  // A line of boxes names its input. Whether a quality was given matters to video alone.
  const bool has_quality = job.is_video && options_.flags_used.contains("--quality");
  return pipeline ^ hash_of_text(options_.lists_boxes() ? job.input
                                 : has_quality          ? "--quality"
                                                        : "",
                                 hash_of_name(list_.stem(job)));
}

std::vector<std::string> Receipts::finished(std::uint64_t work, const Job& job) const {
  // Devices round differently, so the same work can have several receipts.
  for (auto [receipt, end] = files_by_work_.equal_range(work); receipt != end; ++receipt) {
    std::vector<std::string> paths;
    const auto is_unchanged = [&](const auto& file) {
      return hash_of_output(paths.emplace_back(list_.stem(job) + file.first)) == file.second;
    };
    if (std::ranges::all_of(receipt->second, is_unchanged)) return paths;
  }
  return {};
}

bool Receipts::is_users(const std::string& path) const {
  if (!list_.writes_among_inputs()) return false;
  const std::optional<std::uint64_t> hash = hash_of_output(path);
  return hash && !written_.contains(*hash);
}

void Receipts::add(std::uint64_t work, const Job& job, const std::vector<Product>& products) {
  Files files;
  for (const auto& [ending, bytes] : products)
    files.emplace_back(ending, hash_of(bytes, hash_of_name(list_.stem(job) + ending)));
  log(work, files);
}

void Receipts::add_written(std::uint64_t work, const Job& job, const std::string& ending) {
  if (const std::optional<std::uint64_t> hash = hash_of_output(list_.stem(job) + ending))
    log(work, {{ending, *hash}});
}

void Receipts::log(std::uint64_t work, const Files& files) {
  std::string line;
  for (const auto& [ending, hash] : files) line += fmt::format("{}\t{:016x}\t", ending, hash);
  {
    const std::scoped_lock lock(log_mutex_);
    if (!log_) {
      // A file for each shard, since machines that append to one over NFS overwrite each other's lines.
      log_.emplace(fmt::format("{}/receipts-{}", folder_, options_.shard));
      log_->add(std::string(heading));
    }
    log_->add(fmt::format("{}{:016x}", line, work));
  }
  // There, a result that outlived its receipt would pass for the user's.
  if (list_.writes_among_inputs()) log_->sync();
}

}  // namespace tessera::cli
