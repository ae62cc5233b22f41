#pragma once

// The files of a model: its own, and those of its external weights.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tessera::onnx::detail {

/// Protocol buffers hold no more.
inline constexpr std::uint64_t max_file_bytes = INT32_MAX;
/// Throws `LimitExceeded` past `max_file_bytes`.
void check_file_size(std::uint64_t bytes);

std::uint64_t size_of_file(const std::string& path);
std::string read_bytes(const std::string& path, std::uint64_t offset, std::uint64_t count);
/// Enough of a file to tell its kind.
std::string read_start(const std::string& path);
/// Throws if these are the bytes of a Git LFS pointer.
void refuse_lfs_pointer(std::string_view bytes, std::string_view what);

/// The folder that a model's path names, and the one where the file really lies if the path is a link, as it
/// is in download caches.
std::vector<std::string> folders_of(const std::string& model_path);
/// The path of an external weight. Throws unless it lies inside one of `folders`.
std::string external_path(std::string_view name, const std::string& location,
                          const std::vector<std::string>& folders);

}  // namespace tessera::onnx::detail
