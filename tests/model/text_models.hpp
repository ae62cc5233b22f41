#pragma once

// Models for tests, written in ONNX's text syntax.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <tessera/onnx.hpp>

#include "tests/support/support.hpp"  // IWYU pragma: export

namespace tessera::testing {

/// The file for a graph such as "(float[N] x) => (float[N] y) { y = Relu(x) }", which functions may follow.
std::string model_file(const std::string& graph, int opset = 18);
onnx::Model parse_model(const std::string& file, const std::string& folder = {});
onnx::Network text_network(const std::string& graph, int opset = 18,
                           const onnx::NetworkOptions& options = {});

/// Runs nodes such as "y = Add(a, b)" through a plan. The inputs are called a, b, c and so on, and the
/// results are the outputs of the last node.
std::vector<Array> run_nodes(int opset, const std::string& nodes, const std::vector<Array>& inputs);

void write_file(const std::string& path, const std::string& bytes);

inline Array floats(const Shape& shape, const std::vector<float>& values) {
  return Array::of<float>(shape, values);
}
inline Array floats(const std::vector<float>& values) { return floats({std::ssize(values)}, values); }
inline Array longs(const std::vector<std::int64_t>& values) {
  return Array::of<std::int64_t>({std::ssize(values)}, values);
}
inline Array ints(const std::vector<std::int32_t>& values) {
  return Array::of<std::int32_t>({std::ssize(values)}, values);
}
/// 1, 2, 3 and so on.
Array counting(const Shape& shape);
/// Repeatable values in -1..1, with no pattern along any axis.
Array scattered(const Shape& shape);

/// Checks the shape, the dtype and each element, floats to about five digits.
void check_same(const Array& got, const Array& want);

}  // namespace tessera::testing
