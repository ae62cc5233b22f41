#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include "tests/support/engines.hpp"

namespace {

/// Narrows the chosen test cases to one of `count` shares.
void keep_shard(Catch::Session& session, unsigned index, unsigned count) {
  Catch::ConfigData data = session.configData();
#ifdef CATCH_CONFIG_RUNNER
  const Catch::Config& config = session.config();
  const auto chosen = Catch::filterTests(Catch::getAllTestCasesSorted(config), config.testSpec(), config);
  if (index >= chosen.size())
    throw std::runtime_error("TESSERA_TEST_SHARD: there are more shares than test cases");
  std::string names;
  for (std::size_t i = index; i < chosen.size(); i += count) {
    if (!names.empty()) names += ',';
    for (const char letter : chosen[i].name) {
      if (letter == ',' || letter == '[' || letter == '\\') names += '\\';
      names += letter;
    }
  }
  data.testsOrTags = {names};
#else
  data.shardIndex = index;
  data.shardCount = count;
#endif
  session.useConfigData(data);
}

}  // namespace

int main(int argc, char** argv) try {
  tessera::testing::select_driver();
  Catch::Session session;
#ifdef CATCH_CONFIG_RUNNER
  session.configData().warnings = Catch::WarnAbout::NoTests;  // Fails a run of nothing, as Catch2 3 does.
#endif
  if (const int status = session.applyCommandLine(argc, argv); status != 0) return status;
  if (const char* shard = std::getenv("TESSERA_TEST_SHARD")) {
    unsigned index = 0;
    unsigned count = 0;
    char slash = 0;
    std::istringstream(shard) >> index >> slash >> count;
    if (index >= count) throw std::runtime_error("TESSERA_TEST_SHARD must be INDEX/COUNT, such as 0/4");
    keep_shard(session, index, count);
  }
  const int failures = session.run();
  tessera::testing::close_shared_engines();
  // Catch2 returns the count of failures, and meson would take 77 of them for a skipped test.
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
