#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

namespace tessera::testing {

/// Where a fuzzer keeps its files while it runs.
struct FuzzFolder {
  FuzzFolder() { std::filesystem::create_directories(path); }
  FuzzFolder(const FuzzFolder&) = delete;
  FuzzFolder& operator=(const FuzzFolder&) = delete;
  ~FuzzFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::string path =
      std::filesystem::temp_directory_path() / ("tessera-fuzz-" + std::to_string(getpid()));
};

}  // namespace tessera::testing
