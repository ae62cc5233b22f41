#include "tools/cli/json.hpp"

#include <nlohmann/json.hpp>

namespace tessera::cli {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace tessera::cli
