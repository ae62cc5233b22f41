#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tessera::pipeline {

/// What follows the last slash.
std::string file_name(std::string_view path);
/// In lower case and without its dot, or nothing.
std::string extension_of(std::string_view path);
/// `formats` is written as "png|jpg".
bool is_one_of(std::string_view format, std::string_view formats);
bool is_folder(const std::string& path);
/// Absolute, with links followed as far as it exists, and with no slash at its end.
std::string resolved(const std::string& path);

/// A file system and an inode, which are the same under every name of a file.
using Identity = std::pair<std::uint64_t, std::uint64_t>;
/// Nothing for what does not exist, and for a terminal or /dev/null, where nothing can be lost.
std::optional<Identity> identity_of(const std::string& path);
/// Whether two paths lead to one file, or will once it is made.
bool is_same_file(const std::string& a, const std::string& b);
/// Throws `UsageError` if `output` is a file that is also one of `inputs`.
void refuse_overwriting(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace tessera::pipeline
