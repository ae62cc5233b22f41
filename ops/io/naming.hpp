#pragma once

#include <string>

#include "tex_util/require.hpp"

namespace tessera::io {

/// Calls `work`, and puts the file's name before the message of any error.
template <class Work>
auto naming_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path, error.what());
  }
}

}  // namespace tessera::io
