#pragma once

// A model as plain data: what a reader makes of a file, and what the rest of the library works on. Its
// operators have ONNX's names and meanings, and a reader may bring others of its own.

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

#include <tessera/model.hpp>
#include <tessera/ops/quantization.hpp>

#include "tex_util/require.hpp"

namespace tessera::models::detail {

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
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  UInt4 = 21,
  Int4 = 22,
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
  /// Set for a large weight of int8 or 4 bits, whose `constant` is then the bytes that hold it.
  std::optional<UnpackOptions> packing;
};

using Attribute = std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>,
                               std::vector<float>, std::vector<std::string>, Value>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Node;

/// The main graph or a subgraph. All have their values in the model's one list.
struct Body {
  std::string name;  ///< Of a subgraph: its node's attribute, such as "then_branch".
  std::vector<Node> nodes;
  std::vector<ValueId> input_values;
  std::vector<ValueId> output_values;
  std::vector<Port> outputs;  ///< As they are declared. A subgraph may have none.
};

struct Node {
  std::string type;  ///< With its domain in front, unless that is ONNX's own.
  std::string name;  ///< Its own, or else its first output's.
  std::int64_t opset = 0;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Attributes attributes;
  std::string source;  ///< The type that the file has, if this node stands for one of another type.
  std::vector<Body> bodies;
  std::vector<ValueId> captures;  ///< What those read of the values outside them, but for weights.
  const Operator* op = nullptr;   ///< `link` finds it, unless the reader has set it.
  /// No node merely moves or converts its first output.
  bool feeds_only_arithmetic = false;

  [[nodiscard]] ValueId input(std::size_t i) const { return i < inputs.size() ? inputs[i] : no_value; }
  [[nodiscard]] ValueId output(std::size_t i) const { return i < outputs.size() ? outputs[i] : no_value; }
  [[nodiscard]] const std::string& type_in_file() const { return source.empty() ? type : source; }
  /// "Conv 'conv1'".
  [[nodiscard]] std::string label() const { return type_in_file() + " '" + name + "'"; }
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

/// Calls `visit` for a body and for all inside it, inner ones first.
template <class AnyBody, class Visit>
void for_each_body(AnyBody& body, const Visit& visit) {
  for (auto& node : body.nodes) {
    for (auto& inner : node.bodies) for_each_body(inner, visit);
  }
  visit(body);
}

inline constexpr std::size_t max_nodes = 1'000'000;
/// Of subgraphs and calls of functions.
inline constexpr int max_nesting = 64;
/// These throw `LimitExceeded`.
void check_node_count(std::size_t count);
void check_nesting(int depth);

struct Graph : Body {
  std::string producer;
  std::string format;
  std::vector<Value> values;
  std::vector<Port> inputs;
  std::vector<std::string> external_files;
  bool draws_random_numbers = false;  ///< `link` finds out.
};

struct Access {
  static const Graph& graph(const Model& model) { return *model.graph_; }
  static NetworkState& state(const Network& network) { return *network.state_; }
};

/// Replaces operators on quantised tensors by those on floats, between DequantizeLinear and QuantizeLinear.
void expand_quantized_operators(Graph& graph);

/// Keeps the nodes that the outputs depend on, each after those that feed it, and finds their operators.
/// Returns all that is unsupported among them.
std::vector<std::string> link(Graph& graph);

/// Widens small float16 weights, drops Identity nodes and repeated roundings, and folds constant scales and
/// shifts into the convolutions before them.
void simplify(Graph& graph);

}  // namespace tessera::models::detail
