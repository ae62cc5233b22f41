#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

namespace tessera::cli {

/// Keeps its members in the order in which they were added.
using Json = nlohmann::ordered_json;

/// On one line. Bytes that are not UTF-8, as in some file names, become U+FFFD.
inline std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline double rounded(double value, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return std::round(value * scale) / scale;
}

}  // namespace tessera::cli
