// From protobuf messages to a `Graph`.

#include <unordered_map>

#include "ops/onnx/files.hpp"
#include "ops/onnx/functions.hpp"
#include "ops/onnx/weights.hpp"

namespace tessera::onnx::detail {
namespace {

template <class Message>
bool parse(Message& message, std::string_view bytes) {
  check_file_size(bytes.size());
  refuse_lfs_pointer(bytes, "the file");
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

std::optional<std::int64_t> default_opset(const auto& imports) {
  for (const proto::OperatorSetIdProto& opset : imports) {
    if (is_default_domain(opset.domain())) return opset.version();
  }
  return std::nullopt;
}

template <class T>
Value constant_of(const Shape& shape, const std::vector<T>& elements, ElementType type) {
  return {.constant = std::make_shared<Array>(Array::of<T>(shape, elements)), .type = type};
}

/// Message classes older than IR 9 keep a function's default attributes as an unknown field.
std::vector<proto::AttributeProto> default_attributes(const auto& function) {
  if constexpr (requires { function.attribute_proto(); }) {
    return {function.attribute_proto().begin(), function.attribute_proto().end()};
  } else {
    constexpr int attribute_proto_field = 11;
    std::vector<proto::AttributeProto> defaults;
    for (int i = 0; i < function.unknown_fields().field_count(); ++i) {
      const auto& field = function.unknown_fields().field(i);
      if (field.number() == attribute_proto_field && field.type() == field.TYPE_LENGTH_DELIMITED &&
          !defaults.emplace_back().ParseFromString(field.length_delimited())) {
        fail(ErrorCode::BadFormat, "the function '{}' has a damaged attribute", function.name());
      }
    }
    return defaults;
  }
}

class Reader {
 public:
  Reader(const proto::ModelProto& model, const std::vector<std::string>& folders)
      : model_(model), functions_(model), weights_(folders) {}

  Graph read() && {
    graph_.producer = model_.producer_name();
    if (!model_.producer_version().empty()) graph_.producer += " " + model_.producer_version();
    graph_.ir_version = model_.ir_version();
    graph_.opset = default_opset(model_.opset_import()).value_or(1);

    const proto::GraphProto& source = model_.graph();
    Scope scope{.opset = graph_.opset};
    for (const auto& tensor : source.initializer())
      define(id_of(scope, tensor.name()), weights_.dense(tensor));
    for (const auto& tensor : source.sparse_initializer()) {
      define(id_of(scope, tensor.values().name()), weights_.sparse(tensor));
    }
    for (const proto::ValueInfoProto& input : source.input()) {
      const ValueId id = named_id(scope, input);
      if (graph_.values[id].type != ElementType::Undefined) continue;
      graph_.inputs.push_back(port(input, id));
      graph_.input_values.push_back(id);
    }
    for (const proto::NodeProto& node : source.node()) add_node(scope, node);
    for (const proto::ValueInfoProto& output : source.output()) {
      const ValueId id = named_id(scope, output);
      graph_.outputs.push_back(port(output, id));
      graph_.output_values.push_back(id);
    }
    graph_.external_files = weights_.external_files();
    return std::move(graph_);
  }

 private:
  /// The names of the graph, or of one call of a function.
  struct Scope {
    std::int64_t opset = 0;
    std::string prefix;
    std::unordered_map<std::string, ValueId> ids;
    std::map<std::string, Attribute, std::less<>> attributes;
  };

  ValueId id_of(Scope& scope, const std::string& name) {
    if (name.empty()) return no_value;
    const auto [entry, is_new] = scope.ids.emplace(name, graph_.values.size());
    if (is_new) graph_.values.push_back({.name = scope.prefix + name});
    return entry->second;
  }

  ValueId named_id(Scope& scope, const proto::ValueInfoProto& info) {
    if (info.name().empty()) fail(ErrorCode::BadFormat, "an input or output of the graph has no name");
    return id_of(scope, info.name());
  }

  void define(ValueId id, Value constant) {
    if (id == no_value) return;
    Value& value = graph_.values[id];
    if (value.type != ElementType::Undefined) fail(ErrorCode::BadFormat, "'{}' is defined twice", value.name);
    constant.name = std::move(value.name);
    value = std::move(constant);
  }

  Port port(const proto::ValueInfoProto& info, ValueId id) {
    Port port{.name = info.name()};
    Value& value = graph_.values[id];
    if (!info.type().has_tensor_type()) {
      if (info.has_type()) value.unsupported = fmt::format("the non-tensor '{}'", info.name());
      return port;
    }
    const proto::TypeProto::Tensor& declared = info.type().tensor_type();
    const auto type = static_cast<ElementType>(declared.elem_type());
    if (!value.constant) value.type = type;
    if (const std::optional<DType> dtype = dtype_for(type)) {
      port.dtype = *dtype;
    } else {
      value.unsupported = "dtype " + to_string(type);
    }
    if (!declared.has_shape()) return port;
    port.shape.emplace();
    for (const auto& dim : declared.shape().dim()) {
      const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
      port.shape->push_back(fixed ? Dimension{.size = dim.dim_value()}
                                  : Dimension{.symbol = dim.dim_param()});
    }
    return port;
  }

  /// Nothing for graphs, types and lists of strings, which no supported operator takes.
  std::optional<Attribute> attribute(const proto::AttributeProto& source) {
    using Kind = proto::AttributeProto;
    if (source.has_t()) return weights_.dense(source.t());
    if (source.has_sparse_tensor()) return weights_.sparse(source.sparse_tensor());
    // The earliest files have no `type`, and writers that use proto3 leave out a value that is zero.
    if (source.type() == Kind::INT || source.has_i()) return source.i();
    if (source.type() == Kind::FLOAT || source.has_f()) return source.f();
    if (source.type() == Kind::STRING || source.has_s()) return source.s();
    if (source.type() == Kind::INTS || source.ints_size() > 0) {
      return std::vector<std::int64_t>(source.ints().begin(), source.ints().end());
    }
    if (source.type() == Kind::FLOATS || source.floats_size() > 0) {
      return std::vector<float>(source.floats().begin(), source.floats().end());
    }
    return std::nullopt;
  }

  static Value constant(const Node& node) {
    if (node.attributes.size() == 1) {
      const Attribute& value = node.attributes.begin()->second;
      if (const auto* tensor = std::get_if<Value>(&value)) return *tensor;
      if (const auto* one = std::get_if<float>(&value))
        return constant_of<float>({}, {*one}, ElementType::Float32);
      if (const auto* one = std::get_if<std::int64_t>(&value)) {
        return constant_of<std::int64_t>({}, {*one}, ElementType::Int64);
      }
      if (const auto* list = std::get_if<std::vector<float>>(&value)) {
        return constant_of({std::ssize(*list)}, *list, ElementType::Float32);
      }
      if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) {
        return constant_of({std::ssize(*list)}, *list, ElementType::Int64);
      }
    }
    return {.unsupported = "Constant without numbers"};
  }

  void add_node(Scope& scope, const proto::NodeProto& source) {
    const bool unnamed = source.name().empty() && source.output_size() > 0;
    Node node{.type = qualified(source.domain(), source.op_type()),
              .name = scope.prefix + (unnamed ? source.output(0) : source.name()),
              .opset = scope.opset};
    for (const std::string& name : source.input()) node.inputs.push_back(id_of(scope, name));
    for (const std::string& name : source.output()) node.outputs.push_back(id_of(scope, name));
    for (const proto::AttributeProto& entry : source.attribute()) {
      if (entry.ref_attr_name().empty()) {
        if (auto value = attribute(entry)) node.attributes.emplace(entry.name(), std::move(*value));
      } else if (const auto given = scope.attributes.find(entry.ref_attr_name());
                 given != scope.attributes.end()) {
        node.attributes.emplace(entry.name(), given->second);
      }
    }

    if (node.type == "Constant") {
      define(node.output(0), constant(node));
    } else if (const proto::FunctionProto* function = functions_.find(node.type)) {
      add_body(*function, std::move(node));
    } else {
      graph_.nodes.push_back(std::move(node));
    }
  }

  void add_body(const proto::FunctionProto& function, Node call) {
    Scope scope{.opset = default_opset(function.opset_import()).value_or(call.opset),
                .prefix = call.name + "/",
                .attributes = std::move(call.attributes)};
    for (const proto::AttributeProto& entry : default_attributes(function)) {
      if (auto value = attribute(entry)) scope.attributes.emplace(entry.name(), std::move(*value));
    }
    for (int i = 0; i < function.input_size(); ++i) scope.ids.emplace(function.input(i), call.input(i));
    for (int i = 0; i < function.output_size(); ++i) {
      if (call.output(i) != no_value) scope.ids.emplace(function.output(i), call.output(i));
    }
    for (const proto::NodeProto& node : function.node()) add_node(scope, node);
  }

  const proto::ModelProto& model_;
  Functions functions_;
  WeightReader weights_;
  Graph graph_;
};

}  // namespace

Graph read_graph(std::string_view bytes, const std::vector<std::string>& folders) {
  if (bytes.empty()) fail(ErrorCode::BadFormat, "the file is empty");
  check_listed_nodes(bytes);
  proto::ModelProto model;
  // The opsets follow the graph, so a file that was cut between two fields lacks them.
  const bool whole =
      parse(model, bytes) && model.has_graph() && (model.opset_import_size() > 0 || model.ir_version() < 3);
  if (!whole && model.has_ir_version()) {
    fail(ErrorCode::BadFormat, "the file is truncated or damaged: its {} bytes are not a whole ONNX model",
         bytes.size());
  }
  if (!whole) fail(ErrorCode::BadFormat, "the file is not an ONNX model");
  if (model.graph().output_size() == 0) fail(ErrorCode::BadFormat, "the model has no outputs");
  return Reader(model, folders).read();
}

Array read_tensor(std::string_view bytes, const std::vector<std::string>& folders) {
  proto::TensorProto tensor;
  if (!parse(tensor, bytes) || !tensor.has_data_type()) {
    fail(ErrorCode::BadFormat, "the file is truncated, or is not an ONNX tensor");
  }
  const Value value = WeightReader(folders).dense(tensor);
  if (!value.constant) fail(ErrorCode::Unsupported, "the tensor has the unsupported {}", value.unsupported);
  return *value.constant;
}

}  // namespace tessera::onnx::detail
