#pragma once

// A model as plain data: what the reader makes of a file, and what the rest of the library works on.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <tessera/onnx.hpp>

#include "tex_util/require.hpp"

namespace tessera::onnx::detail {

struct Operator;

/// ONNX's numbers for the element types that can be loaded.
enum class ElementType : std::int32_t {
  Undefined = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
};

/// What holds such elements here, if anything does.
std::optional<DType> dtype_for(ElementType type);
std::string to_string(ElementType type);

using ValueId = std::size_t;
/// Stands for an optional input or output that is left out.
inline constexpr ValueId no_value = SIZE_MAX;

struct Value {
  std::string name;
  std::shared_ptr<const Array> constant;
  ElementType type = ElementType::Undefined;  ///< Known for constants and ports.
  std::string unsupported;                    ///< What keeps it from being used, if anything.
};

using Attribute =
    std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>, std::vector<float>, Value>;

struct Node {
  std::string type;  ///< With its domain in front, unless that is ONNX's own.
  std::string name;  ///< Its own, or else its first output's.
  std::int64_t opset = 0;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  const Operator* op = nullptr;
  /// No node merely moves or converts its first output.
  bool feeds_only_arithmetic = false;

  [[nodiscard]] ValueId input(std::size_t i) const { return i < inputs.size() ? inputs[i] : no_value; }
  [[nodiscard]] ValueId output(std::size_t i) const { return i < outputs.size() ? outputs[i] : no_value; }
  /// "Conv 'conv1'".
  [[nodiscard]] std::string label() const { return type + " '" + name + "'"; }
  [[nodiscard]] bool is_one_of(std::initializer_list<std::string_view> types) const {
    return std::ranges::find(types, type) != types.end();
  }

  template <class T>
  [[nodiscard]] T attribute(std::string_view key, const T& otherwise = {}) const {
    const auto found = attributes.find(key);
    if (found == attributes.end()) return otherwise;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    fail(ErrorCode::BadFormat, "the attribute '{}' of {} has the wrong type", key, label());
  }
};

struct Graph {
  std::string producer;
  std::int64_t ir_version = 0;
  std::int64_t opset = 0;
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<ValueId> input_values;
  std::vector<ValueId> output_values;
  std::vector<std::string> external_files;
};

struct Access {
  static const Graph& graph(const Model& model) { return *model.graph_; }
  static NetworkState& state(const Network& network) { return *network.state_; }
};

/// Decodes a file. Constant nodes become constant values, and calls of the model's own functions become their
/// bodies. The nodes are in the file's order and have no `op` yet. External weights may lie in any of
/// `folders`, and are looked for from the first.
Graph read_graph(std::string_view bytes, const std::vector<std::string>& folders);
Array read_tensor(std::string_view bytes, const std::vector<std::string>& folders);

/// Keeps the nodes that the outputs depend on, each after those that feed it, and finds their operators.
/// Returns all that is unsupported among them.
std::vector<std::string> link(Graph& graph);

/// Widens float16 weights, drops Identity nodes, and folds constant scales and shifts into the convolutions
/// before them.
void simplify(Graph& graph);

}  // namespace tessera::onnx::detail
