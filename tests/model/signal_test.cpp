// The forms of the signal operators that ONNX's backend tests lack.

#include <limits>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

Array long_scalar(std::int64_t value) { return Array::of<std::int64_t>({}, std::vector{value}); }

void check_signal(int opset, const std::string& node, const std::vector<Array>& inputs, const Array& want) {
  CAPTURE(opset, node);
  check_same(run_nodes(opset, node, inputs).at(0), want);
}

/// The result of a node whose inputs are all settings.
Array generated(const std::string& node, const std::vector<Array>& settings) {
  std::string ports;
  std::vector<Tensor> inputs;
  for (const Array& setting : settings) {
    ports += std::string(ports.empty() ? "" : ", ") + (is_float(setting.dtype) ? "float[] " : "int64[] ") +
             static_cast<char>('a' + inputs.size());
    inputs.push_back(shared_engine().tensor(setting));
  }
  return text_network("(" + ports + ") => (float[] y) { " + node + " }").run(inputs).at(0).read_array();
}

Array mel_weights(std::int64_t bands, std::int64_t length, std::int64_t rate, float lower, float upper) {
  return generated(
      "y = MelWeightMatrix(a, b, c, d, e)",
      {long_scalar(bands), long_scalar(length), long_scalar(rate), floats({}, {lower}), floats({}, {upper})});
}

TEST_CASE("DFT has another default axis from opset 20 on", "[signal]") {
  const Array x = counting({1, 2, 2, 1});
  const Array down = floats({1, 2, 2, 2}, {4, 0, 6, 0, -2, 0, -2, 0});
  check_signal(17, "y = DFT(a)", {x}, down);
  check_signal(20, "y = DFT(a)", {x}, floats({1, 2, 2, 2}, {3, 0, -1, 0, 7, 0, -1, 0}));
  check_signal(20, "y = DFT(a, b, c)", {x, long_scalar(2), long_scalar(-3)}, down);
}

TEST_CASE("DFT pads, and goes to one side and back", "[signal]") {
  const Array half = floats({1, 3, 2}, {6, 0, -2, -2, 2, 0});
  check_signal(17, "y = DFT<onesided = 1>(a, b)", {counting({1, 3, 1}), long_scalar(4)}, half);
  check_signal(20, "y = DFT<onesided = 1, inverse = 1>(a)", {half}, floats({1, 4, 1}, {1, 2, 3, 0}));
  check_signal(17, "y = DFT<onesided = 1>(a)", {counting({1, 4, 2})},
               floats({1, 3, 2}, {16, 20, -8, 0, -4, -4}));
}

TEST_CASE("STFT takes complex signals, and real ones without their last axis", "[signal]") {
  const Array window = floats({1, 2});
  check_signal(17, "y = STFT(a, b, c)", {counting({1, 5}), long_scalar(2), window},
               floats({1, 2, 2, 2}, {5, 0, -3, 0, 11, 0, -5, 0}));
  check_signal(17, "y = STFT<onesided = 0>(a, b, c)", {counting({1, 3, 2}), long_scalar(1), window},
               floats({1, 2, 2, 2}, {7, 10, -5, -6, 13, 16, -7, -8}));
  check_signal(17, "y = STFT(a, b, c)", {counting({1, 4, 2}), long_scalar(1), floats({1, 1, 1, 1})},
               floats({1, 1, 3, 2}, {16, 20, -8, 0, -4, -4}));
}

TEST_CASE("ONNX's windows have their own constants and dtypes", "[signal][float32]") {
  check_same(generated("y = HammingWindow(a)", {long_scalar(4)}),
             floats({4.0F / 46, 25.0F / 46, 1, 25.0F / 46}));
  check_same(generated("y = HannWindow(a)", {long_scalar(1)}), floats({1}, {0}));
  check_same(generated("y = BlackmanWindow<periodic = 0>(a)", {long_scalar(5)}),
             floats({0, 0.34F, 1, 0.34F, 0}));
  check_same(generated("y = HannWindow<output_datatype = 6>(a)", {long_scalar(4)}), ints({0, 0, 1, 0}));
}

TEST_CASE("MelWeightMatrix has ONNX Runtime's triangles", "[signal]") {
  check_same(mel_weights(3, 16, 8000, 0, 4000),
             floats({9, 3}, {1,    0, 0, 0, 1, 0, 0, 0.5F, 0.5F, 0, 0, 1, 0, 0,
                             0.5F, 0, 0, 0, 0, 0, 0, 0,    0,    0, 0, 0, 0}));
}

TEST_CASE("the signal operators refuse absurd settings", "[signal]") {
  constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
  const Array x = counting({1, 4, 1});
  CHECK_ERROR(run_nodes(17, "y = DFT(a)", {counting({1, 4, 3})}), InvalidArgument, "DFT", "[1, 4, 3]");
  CHECK_ERROR(run_nodes(17, "y = DFT<axis = -1>(a)", {x}), InvalidArgument, "DFT", "axis -1");
  CHECK_ERROR(run_nodes(17, "y = DFT(a, b)", {x, long_scalar(huge)}), LimitExceeded, "DFT");
  CHECK_ERROR(run_nodes(17, "y = STFT(a, b)", {x, long_scalar(1)}), InvalidArgument, "STFT", "frame length");
  CHECK_ERROR(run_nodes(17, "y = Det(a)", {x}), InvalidArgument, "Det", "[1, 4, 1]");
  CHECK_ERROR(generated("y = HannWindow(a)", {long_scalar(-4)}), InvalidArgument, "HannWindow", "-4");
  CHECK_ERROR(generated("y = HannWindow<output_datatype = 8>(a)", {long_scalar(4)}), Unsupported, "string");
  CHECK_ERROR(mel_weights(huge, huge, 8000, 0, 4000), LimitExceeded, "MelWeightMatrix");
  CHECK_ERROR(mel_weights(3, 16, 0, 0, 4000), InvalidArgument, "rate of 0");
  CHECK_ERROR(mel_weights(3, 16, 8000, 0, 5000), InvalidArgument, "5000");
  CHECK_ERROR(mel_weights(3, 16, 8000, std::numeric_limits<float>::quiet_NaN(), 4000), InvalidArgument,
              "nan");
}

}  // namespace
}  // namespace tessera::testing
