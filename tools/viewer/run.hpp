#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tessera/io.hpp>
#include <tessera/unstable/recording.hpp>

#include "tools/pipeline/pipeline.hpp"

namespace tessera::viewer {

using pipeline::is_folder;
using Entry = unstable::Recording::Entry;
using Role = unstable::Record::Role;

/// The tensors that the window lists: one step of a live pipeline, or what a dump or a file holds.
class Run {
 public:
  /// Reads the files and builds the graph. Nothing is recorded before `go_to`.
  static Run of_pipeline(const Engine& engine, const std::string& input, const pipeline::Recipe& recipe,
                         bool fuse, const io::DecodeOptions& decode);
  /// A dump's folder, or an .npy file.
  static Run of_stored(const Engine& engine, const std::string& path);

  /// Compiles for about this long, and tells whether that is done.
  [[nodiscard]] bool prepare(std::chrono::microseconds slice) const { return !plan_ || plan_.prepare(slice); }
  /// Records this step, counted from 1. Going back replays from the start. Blocks.
  void go_to(std::int64_t step);

  [[nodiscard]] bool live() const { return static_cast<bool>(plan_); }
  [[nodiscard]] std::int64_t step() const { return step_; }
  [[nodiscard]] std::int64_t steps() const { return graph_.steps; }
  [[nodiscard]] const std::string& device() const { return recording_.device; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return recording_.entries; }

  /// The entry with this name or, failing that, the pass into which the tensor of this name was fused.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;
  /// The entry that stands for the same tensor as entry `index` of `other`.
  [[nodiscard]] std::optional<std::size_t> counterpart(const Run& other, std::size_t index) const;

 private:
  std::string input_name_;
  pipeline::Graph graph_;
  Plan plan_;
  std::vector<Argument> arguments_;
  std::int64_t step_ = 1;
  std::optional<std::int64_t> steps_taken_;  ///< By the plan's state. Unknown before the first run.
  unstable::Recording recording_;
};

/// The last part of a path, also of one that ends in a slash.
std::string short_name(const std::string& path);

}  // namespace tessera::viewer
