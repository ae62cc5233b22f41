#pragma once

// The files of a model: its own, and those of its external weights.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/model/elements.hpp"

namespace tessera::models::detail {

/// The bytes of a file, mapped and not read, or bytes that the caller has.
class FileView {
 public:
  /// Throws `Io`.
  static FileView of_path(const std::string& path);
  explicit FileView(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Of a part of `bytes`. What has been read of a mapped file is let go on the way, so that a weight is
  /// never in memory twice.
  [[nodiscard]] Bytes copy(std::string_view part) const;

 private:
  std::string_view bytes_;
  std::shared_ptr<void> mapping_;
  mutable std::size_t copied_bytes_ = 0;  ///< Since it was last let go.
};

/// What a reader is given.
struct Source {
  FileView file;
  /// External weights may lie in any of these, and are looked for from the first.
  std::vector<std::string> folders;
  /// Without it, a weight's shape and size are checked, and it becomes an `unread_weight`.
  bool reads_weights = true;

  /// The folders are the one that the path names, and the one where the file really lies if the path is a
  /// link, as it is in download caches.
  static Source of_path(const std::string& path);
  /// The path of an external weight. Throws unless it lies inside one of the folders.
  [[nodiscard]] std::string external_path(std::string_view name, std::string_view location) const;
};

/// Throws if these are the bytes of a Git LFS pointer.
void refuse_lfs_pointer(std::string_view bytes, std::string_view what);

}  // namespace tessera::models::detail
