#pragma once

// What a test file includes: Catch2, engines and the common checks.

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "tests/support/catch.hpp"    // IWYU pragma: export
#include "tests/support/engines.hpp"  // IWYU pragma: export

namespace tessera::testing {

/// Empty if `call` throws an `Error` with this code whose message holds each of `words`; else what it did.
std::string error_mismatch(const std::function<void()>& call, ErrorCode code,
                           std::initializer_list<std::string_view> words = {});

/// How many passes `work` runs.
std::int64_t count_passes(const Engine& engine, const std::function<void()>& work);

/// Evaluates and reads a tensor, and checks that this ran at least one pass.
Array read_computed(const Tensor& tensor);

/// Runs the cases that `filter` names in a new process of this program, and tells whether they passed.
/// $TESSERA_TEST_EMULATOR is what starts that, if the system cannot.
bool run_again(const std::string& filter);

/// A new empty folder, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const { return (path_ + "/").append(name); }

 private:
  std::string path_;
};

/// Makes a folder the working one until the end of the scope.
class WorkingFolder {
 public:
  explicit WorkingFolder(const std::string& path);
  ~WorkingFolder();
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;

 private:
  std::string previous_;
};

}  // namespace tessera::testing

template <>
struct Catch::StringMaker<tessera::Shape> {
  static std::string convert(const tessera::Shape& shape) { return to_string(shape); }
};

template <>
struct Catch::StringMaker<tessera::DType> {
  static std::string convert(tessera::DType dtype) { return std::string(to_string(dtype)); }
};

/// CHECK_ERROR(tile(x, {2}), InvalidArgument, "tile", "rank 2")
#define CHECK_ERROR(expression, code, ...)                                                  \
  do {                                                                                      \
    INFO(#expression);                                                                      \
    const std::string mismatch_of_error = ::tessera::testing::error_mismatch(               \
        [&] { static_cast<void>(expression); }, ::tessera::ErrorCode::code, {__VA_ARGS__}); \
    INFO(mismatch_of_error);                                                                \
    CHECK(mismatch_of_error.empty());                                                       \
  } while (false)
