#pragma once

// The options of an operator, as attributes. Those that the file leaves out are absent.

#include "ops/model/tflite/file.hpp"

namespace tessera::models::detail::tflite {

/// With the names of schema.fbs.
Attributes builtin_options(File& file, const schema::Operator& op);
/// With the keys of their FlexBuffers map. MediaPipe's windows are C structs, and get the builtins' names.
Attributes custom_options(File& file, const schema::Operator& op, std::string_view type);

/// A custom option that is a number of either kind, or 0 if it is absent.
float real_option(const Call& call, std::string_view name);

}  // namespace tessera::models::detail::tflite
