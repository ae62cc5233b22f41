#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tessera::io {

struct GlslName {
  std::string variable;  ///< As the source has it, such as "input0".
  std::string tensor;    ///< Any text. If it has no letter or digit, the variable keeps its name.
};

/// The same shader, line for line, with variables named after their tensors: `in_conv1_weight` for
/// "conv1.weight". It is for people. Drivers get the original, so that passes go on sharing programs.
std::string with_names(std::string_view source, const std::vector<GlslName>& names);

}  // namespace tessera::io
