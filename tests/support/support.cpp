#include "tests/support/support.hpp"

#include <filesystem>
#include <random>

namespace tessera::testing {

std::string error_mismatch(const std::function<void()>& call, ErrorCode code,
                           std::initializer_list<std::string_view> words) {
  try {
    call();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.code() != code) {
      return "code " + std::to_string(static_cast<int>(error.code())) + " instead of " +
             std::to_string(static_cast<int>(code)) + ": " + message;
    }
    for (const std::string_view word : words) {
      if (message.find(word) == std::string::npos) return "no '" + std::string(word) + "' in: " + message;
    }
    return {};
  }
  return "nothing was thrown";
}

std::int64_t count_passes(const Engine& engine, const std::function<void()>& work) {
  const std::int64_t before = engine.statistics().passes;
  work();
  return engine.statistics().passes - before;
}

Array read_computed(const Tensor& tensor) {
  CHECK(count_passes(tensor.engine(), [&] { tensor.eval(); }) > 0);
  return tensor.read_array();
}

TemporaryFolder::TemporaryFolder() {
  std::random_device random;
  do {
    path_ = (std::filesystem::temp_directory_path() / ("tessera-" + std::to_string(random()))).string();
  } while (!std::filesystem::create_directory(path_));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

WorkingFolder::WorkingFolder(const std::string& path) : previous_(std::filesystem::current_path().string()) {
  std::filesystem::current_path(path);
}

WorkingFolder::~WorkingFolder() {
  std::error_code ignored;
  std::filesystem::current_path(previous_, ignored);
}

}  // namespace tessera::testing
