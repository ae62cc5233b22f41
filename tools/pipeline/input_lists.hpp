#pragma once

// Inputs that come from a list or a folder.

#include <string>
#include <string_view>
#include <vector>

namespace tessera::pipeline {

/// The paths or names in a list, as editors and shells on any system save it.
std::vector<std::string> parse_list(std::string_view text, const std::string& name);
/// The same from a file, or from stdin for "-".
std::vector<std::string> read_lines(const std::string& path);

/// The images and arrays in a folder and below it, sorted, but for hidden ones and those in the folders that
/// are `left_out`. Tells on stderr of other files.
std::vector<std::string> inputs_in(const std::string& folder, const std::vector<std::string>& left_out);

}  // namespace tessera::pipeline
