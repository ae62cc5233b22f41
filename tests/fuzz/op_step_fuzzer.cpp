// The text of an --op, applied to a picture. Builds the graph and runs nothing.

#include <cstdint>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/op_step.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tessera;
  static const Engine engine = Engine::headless();
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  // An argument may name a file, and only those in the working folder are to be read.
  if (text.find('/') != std::string_view::npos) return 0;
  try {
    static_cast<void>(pipeline::make_op_step(engine, text)->apply({engine.input({6, 8, 3}), true}));
  } catch (const Error&) {
    // A refusal is a right answer.
  } catch (const pipeline::UsageError&) {
    // Likewise.
  }
  return 0;
}
