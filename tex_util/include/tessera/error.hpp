#pragma once

/// @file
/// The exception that Tessera throws, and its codes.

#include <stdexcept>
#include <string>

#include <tessera/export.hpp>

namespace tessera {

/// Why a call failed. The numbers never change; later releases may add more.
enum class ErrorCode {
  InvalidArgument = 1,  ///< A wrong shape, axis, dtype, option or GL object.
  Unsupported = 2,      ///< Valid, but beyond this device or this release.
  LimitExceeded = 3,    ///< Past a stated limit, such as the rank or the element count.
  OutOfMemory = 4,      ///< Past the memory budget, or the driver refused an allocation.
  NoDevice = 5,         ///< No usable EGL device or GL context.
  ShaderCompile = 6,    ///< The driver rejected a shader.
  ContextLost = 7,      ///< The GL context was reset. Make a new engine.
  WrongContext = 8,     ///< The engine's context is not current on this thread.
  EngineClosed = 9,     ///< The engine was closed, abandoned or destroyed.
  Io = 10,              ///< A file could not be read or written.
  BadFormat = 11,       ///< A file's contents are damaged or not what they claim.
  NotFinite = 12,       ///< A plan that checks its results met NaN or Inf.
  Driver = 13,          ///< GL reported an error that has no other code.
  DiskFull = 14,        ///< There is no room for a file.
};

/// The only exception that Tessera throws, apart from `std::bad_alloc`. A plain value.
///
/// Test `code()`, since the message is for people and may change in another release. The engine stays usable
/// after any error but `ContextLost`.
class TESSERA_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message);
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace tessera
