#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tessera/unstable/recording.hpp>

#include "tools/viewer/extremes.hpp"

namespace tessera::viewer {

using Role = unstable::Record::Role;

/// One tensor of a run.
struct Entry {
  unstable::Record record;
  bool is_picture = false;       ///< [H, W, C], and meant to span 0..1 or, as bytes, 0..255.
  bool has_fourth_band = false;  ///< That channel is not alpha.
  std::vector<std::size_t> readers;
  std::optional<Extremes> extremes;
  bool is_measured = false;  ///< Otherwise any `extremes` are those of earlier values.
};

/// The tensors that the window lists: one step of a live pipeline, or what a dump or a file holds. Each comes
/// after those that it reads.
class Run {
 public:
  Run() = default;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() = default;

  [[nodiscard]] const std::string& device() const { return device_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// No tensor for one that is empty, was drawn into a target, or lies in a branch that was not taken. It may
  /// have to compute them, and so block.
  virtual Tensor values(std::size_t index) = 0;
  /// None for an entry without values.
  void set_extremes(std::size_t index, const std::optional<Extremes>& extremes);

  /// The entry with this name or, failing that, the pass into which the tensor of this name was fused. "#12"
  /// is the one with that number in the list, and "#w0" the first weight.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;
  /// What `find` takes for it.
  [[nodiscard]] std::string unique_name(std::size_t index) const;
  /// The entry that stands for the same tensor as entry `index` of `other`.
  [[nodiscard]] std::optional<std::size_t> counterpart(const Run& other, std::size_t index) const;

 protected:
  /// Appends an entry, and notes it among the readers of its sources.
  Entry& add(unstable::Record record);

  std::string device_;
  std::vector<Entry> entries_;
};

/// A dump's folder, a picture or an .npy file. Its values stay on the host, and take a texture only while in
/// use.
std::unique_ptr<Run> open_stored(const Engine& engine, const std::string& path);

}  // namespace tessera::viewer
