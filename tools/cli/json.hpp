#pragma once

#include <string>
#include <string_view>

namespace tessera::cli {

/// A JSON string, quotes included. Bytes that are not UTF-8, as in some file names, become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace tessera::cli
