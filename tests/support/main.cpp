#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#define CATCH_CONFIG_RUNNER
#include "tests/support/support.hpp"

namespace {

/// The reasons, by case.
std::map<std::string, std::string>& skipped_cases() {
  static std::map<std::string, std::string> cases;
  return cases;
}

std::string& own_path() {
  static std::string path;
  return path;
}

/// Narrows the chosen test cases to one of `count` shares.
void keep_shard(Catch::Session& session, unsigned index, unsigned count) {
  Catch::ConfigData data = session.configData();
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
  session.useConfigData(data);
}

}  // namespace

void tessera::testing::note_skipped(const std::string& reason) {
  skipped_cases()[Catch::getResultCapture().getCurrentTestName()] = reason;
  SUCCEED(reason);
}

bool tessera::testing::run_again(const std::string& filter) {
  set_environment("TESSERA_TEST_SHARD", "");
#ifdef _WIN32
  // cmd.exe drops the outer quotes of a line that starts with one.
  const std::string start = "call";
#else
  const char* emulator = std::getenv("TESSERA_TEST_EMULATOR");
  const std::string start = emulator != nullptr ? emulator : "";
#endif
  return std::system((start + " \"" + own_path() + "\" \"" + filter + "\" >&2").c_str()) == 0;
}

int main(int argc, char** argv) try {
  own_path() = argv[0];
  tessera::testing::select_driver();
  Catch::Session session;
  // Fails a run of no case, and a case that checks nothing.
  session.configData().warnings =
      Catch::WarnAbout::What(Catch::WarnAbout::NoTests | Catch::WarnAbout::NoAssertions);
  if (const int status = session.applyCommandLine(argc, argv); status != 0) return status;
  if (const char* shard = std::getenv("TESSERA_TEST_SHARD"); shard != nullptr && *shard != 0) {
    unsigned index = 0;
    unsigned count = 0;
    char slash = 0;
    std::istringstream(shard) >> index >> slash >> count;
    if (index >= count) throw std::runtime_error("TESSERA_TEST_SHARD must be INDEX/COUNT, such as 0/4");
    keep_shard(session, index, count);
  }
  const int failures = session.run();
  for (const auto& [name, reason] : skipped_cases())
    std::cout << "Skipped: " << name << " (" << reason << ")\n";
  tessera::testing::close_shared_engines();
  // Catch2 returns the count of failures, and meson would take 77 of them for a skipped test.
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
