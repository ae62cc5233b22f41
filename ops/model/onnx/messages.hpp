#pragma once

// The fields that are read of ONNX's protobuf messages, under their names in onnx.proto. Text and data are
// views of the file.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/model/graph.hpp"

namespace tessera::models::detail::proto {

using Text = std::string_view;
using Numbers = std::vector<std::int64_t>;

/// Protocol buffers hold no more.
inline constexpr std::uint64_t max_file_bytes = INT32_MAX;

struct Entry {
  Text key;
  Text value;
};

struct Tensor {
  Text name;
  Numbers dims;
  std::optional<ElementType> data_type;
  std::optional<Text> raw_data;
  bool is_external = false;
  std::vector<Entry> external_data;
  /// The whole message, in as many pieces as the file has it, for `typed_data`.
  std::vector<Text> pieces;
};

struct SparseTensor {
  Tensor values;
  Tensor indices;
  Numbers dims;
};

struct Dimension {
  std::optional<std::int64_t> dim_value;
  Text dim_param;
};

/// With the sequence and the optional around a tensor flattened.
struct Type {
  bool is_tensor = false;
  bool is_sequence = false;
  bool is_optional = false;
  bool is_other = false;  ///< Such as a map, or a sequence of sequences.
  ElementType elem_type = ElementType::Undefined;
  std::optional<std::vector<Dimension>> shape;
};

struct ValueInfo {
  Text name;
  Type type;
};

struct Graph;

struct Attribute {
  enum class Kind : std::int32_t {
    Undefined = 0,
    Float = 1,
    Int = 2,
    String = 3,
    Floats = 6,
    Ints = 7,
    Strings = 8
  };
  Text name;
  Text ref_attr_name;
  Kind type = Kind::Undefined;
  std::optional<float> f;
  std::optional<std::int64_t> i;
  std::optional<Text> s;
  std::vector<float> floats;
  Numbers ints;
  std::vector<Text> strings;
  std::unique_ptr<Tensor> t;
  std::unique_ptr<SparseTensor> sparse_tensor;
  std::unique_ptr<Graph> g;
};

struct Node {
  std::vector<Text> input;
  std::vector<Text> output;
  Text name;
  Text op_type;
  Text domain;
  Text overload;
  std::vector<Attribute> attribute;
  std::size_t bytes = 0;  ///< In the file.
};

struct Graph {
  std::vector<Node> node;
  std::vector<Tensor> initializer;
  std::vector<SparseTensor> sparse_initializer;
  std::vector<ValueInfo> input;
  std::vector<ValueInfo> output;
};

struct Opset {
  Text domain;
  std::int64_t version = 0;
};

struct Function {
  Text name;
  Text domain;
  Text overload;
  std::vector<Text> input;
  std::vector<Text> output;
  std::vector<Attribute> attribute_proto;
  std::vector<Node> node;
  std::vector<Opset> opset_import;
  std::size_t bytes = 0;
};

struct Model {
  std::optional<std::int64_t> ir_version;
  std::vector<Opset> opset_import;
  Text producer_name;
  Text producer_version;
  std::unique_ptr<Graph> graph;
  std::vector<Function> functions;
};

/// A SequenceProto or an OptionalProto.
struct Container {
  std::vector<Tensor> tensors;
  std::unique_ptr<Container> sequence;
};

/// These tell whether the bytes are a whole message, and keep what they have read if not. They throw
/// `LimitExceeded` for too many bytes, nodes or levels.
bool decode(Text bytes, Model& model);
bool decode(Text bytes, Tensor& tensor);
bool decode(Text bytes, Container& container);

/// The elements in the field for a tensor's type, such as `float_data`, as `raw_data` would hold them. Where
/// the file has them just so, the result is a view of it, and otherwise of `storage`.
Text typed_data(const Tensor& tensor, ElementType type, std::string& storage);

inline bool is_default_domain(Text domain) { return domain.empty() || domain == "ai.onnx"; }

/// As `Node::type` has it.
inline std::string qualified(Text domain, Text name) {
  return is_default_domain(domain) ? std::string(name) : fmt::format("{}.{}", domain, name);
}

}  // namespace tessera::models::detail::proto
