#pragma once

// Small models for the command line's tests, in ONNX's text syntax.

#include <onnx/defs/parser.h>

#include "tests/cli/shell.hpp"  // IWYU pragma: export

namespace tessera::testing {

struct Models : Shell {
  void write_model(const std::string& name, const std::string& graph, int opset = 16) const {
    ::onnx::ModelProto model;
    const std::string text =
        "<ir_version: 8, opset_import: [\"\": " + std::to_string(opset) + "]> test " + graph;
    const auto status = ::onnx::OnnxParser::Parse(model, text.c_str());
    INFO(status.ErrorMessage());
    REQUIRE(status.IsOK());
    write(name, model.SerializeAsString());
  }
};

/// The initializer of a convolution's weights, which add up to about 1 for each output.
inline std::string weights(const std::string& name, const Shape& shape) {
  std::string values;
  for (const int value : noise(shape).values<int>()) {
    values += (values.empty() ? "" : ",") + std::to_string(value / 128.0 * shape[0] / shape.elements());
  }
  return "float" + to_string(shape) + " " + name + " = {" + values + "}";
}

inline const std::string detector = R"((float[1, 3, 8, 8] x) => (float[] scores, float[] boxes) <
  float[1, 1, 1] s = {0.9}, float[1, 1, 4] b = {0.1, 0.2, 0.5, 0.5}, float zero = {0}> {
  least = ReduceMin<keepdims = 0>(x)
  nothing = Mul(least, zero)
  scores = Add(s, nothing)
  boxes = Add(b, nothing) })";

}  // namespace tessera::testing
