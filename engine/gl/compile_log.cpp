#include "engine/gl/compile_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "glsl/builder.hpp"

namespace tessera::gl {
namespace {

std::string locate_line(const std::string& message, const std::vector<std::string>& user_origins) {
  // How Mesa, NVIDIA, and compilers that follow Khronos's reference begin a message.
  constexpr std::array patterns{"%*d:%9d(%*d): %n", "%*d(%9d) : %n", "%*[A-Z]: %*d:%9d: %n"};
  for (const char* pattern : patterns) {
    int line = 0;
    int length = 0;
    if (std::sscanf(message.c_str(), pattern, &line, &length) != 1 || length == 0) continue;
    const int origin = line / glsl::user_line_stride - 1;
    if (origin < 0 || std::cmp_greater_equal(origin, user_origins.size())) break;
    return fmt::format("{}:{}: {}", user_origins[origin], line % glsl::user_line_stride,
                       message.substr(length));
  }
  return message;
}

}  // namespace

std::string locate_in_user_text(std::string_view log, const std::vector<std::string>& user_origins) {
  std::string located;
  while (!log.empty()) {
    const std::string_view line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(line.size() + 1, log.size()));
    // Mesa warns of every global that a helper reads, which would bury the error.
    if (line.empty() || line.find("): warning: ") != std::string_view::npos) continue;
    if (!located.empty()) located += '\n';
    located += locate_line(std::string(line), user_origins);
  }
  return located;
}

}  // namespace tessera::gl
