#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tessera::gl {

/// A compiler's log with its positions rewritten as `origin:line`, where they lie in users' text.
std::string locate_in_user_text(std::string_view log, const std::vector<std::string>& user_origins);

}  // namespace tessera::gl
