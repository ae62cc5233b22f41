#pragma once

// The bytes of weights: in files, and in each of ONNX's element types.

#include <string>
#include <string_view>
#include <vector>

#include "ops/onnx/graph.hpp"

namespace tessera::onnx::detail {

/// Of one element in a file, for a type that can be loaded.
std::size_t stored_bytes(ElementType type);
/// Throws unless `bytes` is the size of the weight that has this name.
void check_stored_size(std::string_view name, const Shape& shape, ElementType type, std::uint64_t bytes);
Array decode_elements(std::string_view name, const Shape& shape, ElementType type, std::string_view stored);

/// `count` bytes of a file from `offset` on, or without a count all the rest.
std::string read_bytes(const std::string& path, std::uint64_t offset = 0,
                       std::optional<std::uint64_t> count = {});
/// Enough of a file to tell its kind, padded with zeros.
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
