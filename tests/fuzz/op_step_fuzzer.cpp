// Each line is the text of an --op. They are applied in turn to a picture that is small enough for the host,
// which computes the small results. The others stay pending.

#include <array>
#include <cstdint>
#include <random>

#include <tessera/io.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/unstable/registry.hpp>

#include "tests/fuzz/folder.hpp"
#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/op_step.hpp"

namespace {

using namespace tessera;
using pipeline::split;
using unstable::Parameter;

/// In an argument, @0 and so on name the files that hold these.
const std::vector<Array>& operands() {
  static const std::vector<Array> arrays{Array::zeros({3}, DType::Float32),
                                         Array::zeros({3, 3}, DType::Float32),
                                         Array::zeros({4, 4, 3}, DType::Float32),
                                         Array::zeros({4, 4, 2}, DType::Float16),
                                         Array::zeros({4, 4, 3}, DType::Int32),
                                         Array::zeros({1, 4, 1, 1}, DType::Float32),
                                         Array::zeros({1, 2, 2, 2}, DType::Float32),
                                         Array::zeros({0, 4, 3}, DType::UInt8),
                                         Array::zeros({4}, DType::Float32),
                                         Array::of<std::int64_t>({3}, std::array<std::int64_t, 3>{2, 1, 3})};
  return arrays;
}

std::string with_paths(std::string_view text) {
  static const testing::FuzzFolder folder;
  static const std::string prefix = [] {
    for (std::size_t i = 0; i < operands().size(); ++i) {
      io::write_npy(fmt::format("{}/{}", folder.path, i), operands()[i]);
    }
    return folder.path + "/";
  }();
  std::string expanded;
  for (const char letter : text) expanded += letter == '@' ? prefix : std::string(1, letter);
  return expanded;
}

/// Writes steps as their parameters ask, with numbers that are mostly small and otherwise at some edge.
class StepWriter {
 public:
  explicit StepWriter(unsigned seed) : random_(seed) {}

  std::string step() {
    const unstable::OpEntry op = pick(pick(unstable::op_families()).ops);
    std::vector<std::string> arguments;
    for (const Parameter& parameter : op.parameters) {
      const std::string name(parameter.name);
      if (parameter.use != Parameter::Use::Named) {
        const std::size_t count = parameter.is_list ? random_() % 5 : 1;
        for (std::size_t i = 0; i < count; ++i) arguments.push_back(value(parameter));
      } else if (one_in(3)) {
        arguments.push_back(parameter.kind == Parameter::Kind::Switch ? name : name + "=" + list(parameter));
      }
    }
    return fmt::format("{}={}", op.name, pipeline::join(arguments, ","));
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  template <class List>
  typename List::value_type pick(const List& choices) {
    return choices[random_() % choices.size()];
  }

  std::string number() {
    if (!one_in(4)) return std::to_string(static_cast<int>(random_() % 6) - 1);
    return pick(
        split("-2 127 16000 46341 65536 1073741824 2147483647 -2147483647 9223372036854775807 "
              "-9223372036854775808 0.5 1e-40 1e30 1e300 inf -inf nan",
              ' '));
  }

  std::string value(const Parameter& parameter) {
    using enum Parameter::Kind;
    if (parameter.kind == File || (parameter.kind == Value && one_in(3)))
      return fmt::format("@{}", random_() % operands().size());
    if (parameter.kind == Range) return fmt::format("{}:{}:{}", number(), number(), number());
    if (parameter.kind == Equation) return pick(split("ijk->kji iij ijk,kl->il ...k,k ijk,ijk,k->", ' '));
    return parameter.kind == Choice ? std::string(pick(parameter.choices)) : number();
  }

  std::string list(const Parameter& parameter) {
    return parameter.is_list && one_in(4) ? value(parameter) + "x" + list(parameter) : value(parameter);
  }

  std::minstd_rand random_;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

/// Half the time, keeps the first line at most and adds a step.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string_view old(reinterpret_cast<const char*>(data), size);
  const std::string kept = seed % 4 == 1 ? "" : std::string(old.substr(0, old.find('\n'))) + "\n";
  return (kept + StepWriter(seed).step()).copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Engine engine = Engine::headless();
  static const Tensor picture = reshape(linspace(engine, 0, 1, 48), {4, 4, 3});
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  // An argument may name a file, and none outside the working folder is to be read.
  if (text.find('/') != std::string_view::npos) return -1;
  try {
    pipeline::Value value{picture, true};
    std::vector<std::pair<std::unique_ptr<pipeline::Step>, pipeline::Value>> applied;
    for (const std::string& line : split(with_paths(text), '\n')) {
      applied.emplace_back(pipeline::make_op_step(engine, line), value);
      value = applied.back().first->apply(value).at(0);
    }
    for (const auto& [step, input] : applied) static_cast<void>(step->footprint(input));
  } catch (const Error&) {
    // A refusal is a right answer.
  } catch (const pipeline::UsageError&) {
    // Likewise.
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
