// TFLite's operators against the results of TensorFlow's interpreter.

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <tessera/unstable/model.hpp>

#include "tests/model/tflite/cases.hpp"
#include "tests/support/support.hpp"
#include "tools/pipeline/comparison.hpp"

namespace tessera::testing {
namespace {

/// Rounding moves a few elements by a step. A wrong scale or zero point would move most.
void check_steps(const Array& got, const Array& want, int steps) {
  REQUIRE(got.shape == want.shape);
  REQUIRE(got.dtype == want.dtype);
  const std::vector<double> actual = got.values<double>();
  const std::vector<double> expected = want.values<double>();
  double largest = 0;
  double sum = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    largest = std::max(largest, std::abs(actual[i] - expected[i]));
    sum += std::abs(actual[i] - expected[i]);
  }
  CHECK(largest <= steps);
  CHECK(sum / static_cast<double>(actual.size()) <= 0.25 * steps);
}

void check_case(const Engine& engine, const TfliteCase& one) {
  std::vector<Tensor> inputs;
  inputs.reserve(one.inputs.size());
  for (const Array& input : one.inputs) inputs.push_back(engine.tensor(input));
  const std::vector<Tensor> outputs = models::Network(engine, parse_tflite(one.model)).run(inputs);
  REQUIRE(outputs.size() == one.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (one.steps > 0) {
      check_steps(outputs[i].read_array(), one.outputs[i], one.steps);
      continue;
    }
    const std::string mismatch =
        pipeline::compare(outputs[i].read_array(), one.outputs[i], {.rtol = 2e-5, .atol = 1e-5}).mismatch;
    CAPTURE(i, mismatch);
    CHECK(mismatch.empty());
  }
}

/// Its results follow from shapes and constants, or are its input under another name.
bool needs_no_pass(std::string_view name) {
  constexpr std::array starts{"BROADCAST_ARGS",
                              "EXPAND_DIMS",
                              "RANGE",
                              "RANK",
                              "RESHAPE",
                              "SHAPE",
                              "SLICE float32 [3, 4, 2] from",
                              "SQUEEZE",
                              "STRIDED_SLICE float32 [3, 4, 2] [2, 0, 0]",
                              "WHILE for no turn",
                              "ZEROS_LIKE",
                              "float16 weights as an output"};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

TEST_CASE("TFLite operators match the interpreter") {
  const TfliteCase& one = tflite_cases()[GENERATE(range<std::size_t>(0, tflite_cases().size()))];
  INFO(one.name);
  for (Configuration configuration : rotated_configurations(one.name)) {
    configuration.precision = best_precision();
    CAPTURE(configuration);
    const Engine engine = shared_engine(configuration);
    const std::int64_t passes = count_passes(engine, [&] { check_case(engine, one); });
    if (!needs_no_pass(one.name)) CHECK(passes > 0);
  }
}

TEST_CASE("every TFLite operator that is translated has a case") {
  std::set<std::string> tested;
  for (const TfliteCase& one : tflite_cases()) tested.insert(one.operators.begin(), one.operators.end());
  REQUIRE_FALSE(tested.empty());
  CHECK(unstable::tflite_operators() == std::vector(tested.begin(), tested.end()));
}

TEST_CASE("a TFLite convolution is one pass, with its padding and activation and no transpose") {
  const TfliteCase& one = tflite_case(
      GENERATE("CONV_2D float32 [1, 5, 6, 2]", "DEPTHWISE_CONV_2D float32", "PAD and CONV_2D, rows"));
  const Engine engine = shared_engine();
  CHECK(count_passes(engine, [&] { check_case(engine, one); }) == 1);
}

TEST_CASE("a TFLite detector is one plan that does not wait") {
  const TfliteCase& one =
      tflite_case(GENERATE("detections in uint8", "detections {'max_detections': 5", "converted keypoints"));
  const Engine engine = shared_engine();
  const std::vector<Tensor> inputs = one.placeholders(engine);
  const std::vector<Tensor> outputs = models::Network(engine, parse_tflite(one.model)).apply(inputs);
  CHECK_FALSE(engine.compile(inputs, {outputs.begin(), outputs.end()}).waits());
}

}  // namespace
}  // namespace tessera::testing
