#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "tex_util/require.hpp"

namespace tessera {

/// Throws for the system call that has just failed to `verb` the file.
[[noreturn]] inline void fail_with_errno(std::string_view verb, const std::string& path) {
  const int number = errno;
  bool is_full = number == ENOSPC;
#ifdef EDQUOT
  is_full |= number == EDQUOT;
#endif
  if (is_full) fail(ErrorCode::DiskFull, "cannot {} {}: the disk is full", verb, path);
  fail(ErrorCode::Io, "cannot {} {}: {}", verb, path, std::generic_category().message(number));
}

}  // namespace tessera
