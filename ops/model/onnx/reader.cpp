// From ONNX's messages to a `Graph`.

#include "ops/model/onnx/reader.hpp"

#include <unordered_map>

#include "ops/model/onnx/functions.hpp"
#include "ops/model/onnx/weights.hpp"

namespace tessera::models::detail {
namespace {

std::optional<std::int64_t> default_opset(const std::vector<proto::Opset>& imports) {
  for (const proto::Opset& opset : imports) {
    if (proto::is_default_domain(opset.domain)) return opset.version;
  }
  return std::nullopt;
}

Value value_of_constant(const Node& node) {
  if (node.attributes.size() == 1) {
    const Attribute& value = node.attributes.begin()->second;
    if (const auto* tensor = std::get_if<Value>(&value)) return *tensor;
    if (const auto* one = std::get_if<float>(&value)) return constant_of<float>({}, {*one});
    if (const auto* one = std::get_if<std::int64_t>(&value)) return constant_of<std::int64_t>({}, {*one});
    if (const auto* list = std::get_if<std::vector<float>>(&value))
      return constant_of({std::ssize(*list)}, *list);
    if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value))
      return constant_of({std::ssize(*list)}, *list);
  }
  return {.unsupported = "Constant without numbers"};
}

class Reader {
 public:
  Reader(const proto::Model& model, const Source& source)
      : model_(model), functions_(model), weights_(source) {}

  Graph read() && {
    const std::int64_t opset = default_opset(model_.opset_import).value_or(1);
    graph_.producer = model_.producer_name;
    if (!model_.producer_version.empty()) graph_.producer.append(" ").append(model_.producer_version);
    graph_.format = fmt::format("ONNX, opset {}, IR version {}", opset, model_.ir_version.value_or(0));
    const Attributes none;
    Scope scope{.opset = opset, .attributes = &none};
    read_body(scope, *model_.graph, graph_);
    graph_.external_files.assign(weights_.external_files().begin(), weights_.external_files().end());
    return std::move(graph_);
  }

 private:
  /// The names of a graph, or of one call of a function.
  struct Scope {
    std::int64_t opset = 0;
    std::string prefix;
    const Attributes* attributes = nullptr;  ///< Of the call.
    Scope* outer = nullptr;                  ///< Of a subgraph.
    std::unordered_map<std::string_view, ValueId> ids;
  };

  /// A name of the scope's own.
  ValueId declare(Scope& scope, std::string_view name) {
    if (name.empty()) return no_value;
    const auto [entry, is_new] = scope.ids.emplace(name, graph_.values.size());
    if (is_new) graph_.values.push_back({.name = fmt::format("{}{}", scope.prefix, name)});
    return entry->second;
  }

  ValueId id_of(Scope& scope, std::string_view name) {
    return scope.outer == nullptr || scope.ids.contains(name) ? declare(scope, name)
                                                              : id_of(*scope.outer, name);
  }

  static std::string_view name_of(const proto::ValueInfo& info) {
    if (info.name.empty()) fail(ErrorCode::BadFormat, "an input or output of a graph has no name");
    return info.name;
  }

  void define(ValueId id, Value constant) {
    if (id == no_value) return;
    Value& value = graph_.values[id];
    if (value.type != ElementType::Undefined) fail(ErrorCode::BadFormat, "'{}' is defined twice", value.name);
    constant.name = std::move(value.name);
    value = std::move(constant);
  }

  void read_body(Scope& scope, const proto::Graph& source, Body& body) {
    const bool is_main = &body == &graph_;
    for (const proto::Tensor& tensor : source.initializer)
      define(declare(scope, tensor.name), weights_.dense(tensor));
    for (const proto::SparseTensor& tensor : source.sparse_initializer)
      define(declare(scope, tensor.values.name), weights_.sparse(tensor));
    for (const proto::ValueInfo& input : source.input) {
      const ValueId id = declare(scope, name_of(input));
      if (graph_.values[id].type != ElementType::Undefined) continue;
      if (is_main) graph_.inputs.push_back(port(input, id));
      body.input_values.push_back(id);
    }
    // Nodes may come in any order, and their outputs hide the names outside.
    for (const proto::Node& node : source.node) {
      for (const std::string_view name : node.output) declare(scope, name);
    }
    for (const proto::Node& node : source.node) add_node(scope, node, body);
    for (const proto::ValueInfo& output : source.output) {
      body.output_values.push_back(id_of(scope, name_of(output)));
      body.outputs.push_back(is_main ? port(output, body.output_values.back()) : declared(output));
    }
  }

  static Port declared(const proto::ValueInfo& info) {
    const proto::Type& type = info.type;
    Port port{
        .name = std::string(info.name), .is_sequence = type.is_sequence, .is_optional = type.is_optional};
    if (type.is_other || !type.is_tensor) return port;
    port.dtype = dtype_for(type.elem_type).value_or(port.dtype);
    if (!type.shape) return port;
    port.shape.emplace();
    for (const auto& [size, symbol] : *type.shape)
      port.shape->push_back(size.value_or(-1) >= 0 ? Dimension{size}
                                                   : Dimension{.symbol = std::string(symbol)});
    return port;
  }

  /// Also gives the value its type.
  Port port(const proto::ValueInfo& info, ValueId id) {
    const proto::Type& type = info.type;
    Value& value = graph_.values[id];
    if (type.is_other) {
      value.unsupported = fmt::format("the type of '{}'", info.name);
    } else if (type.is_tensor) {
      if (!value.constant) value.type = type.elem_type;
      if (!dtype_for(type.elem_type)) value.unsupported = "dtype " + to_string(type.elem_type);
    }
    return declared(info);
  }

  /// Nothing for graphs, and for types, which no operator needs.
  std::optional<Attribute> attribute(const proto::Attribute& source) {
    using Kind = proto::Attribute::Kind;
    if (source.t) return weights_.dense(*source.t);
    if (source.sparse_tensor) return weights_.sparse(*source.sparse_tensor);
    // The earliest files have no `type`, and writers that use proto3 leave out a value that is zero.
    if (source.type == Kind::Int || source.i) return source.i.value_or(0);
    if (source.type == Kind::Float || source.f) return source.f.value_or(0);
    if (source.type == Kind::String || source.s) return std::string(source.s.value_or(""));
    if (source.type == Kind::Ints || !source.ints.empty()) return source.ints;
    if (source.type == Kind::Floats || !source.floats.empty()) return source.floats;
    if (source.type == Kind::Strings || !source.strings.empty())
      return std::vector<std::string>(source.strings.begin(), source.strings.end());
    return std::nullopt;
  }

  void add_node(Scope& scope, const proto::Node& source, Body& body) {
    const bool unnamed = source.name.empty() && !source.output.empty();
    Node node{.type = proto::qualified(source.domain, source.op_type),
              .name = fmt::format("{}{}", scope.prefix, unnamed ? source.output.front() : source.name),
              .opset = scope.opset};
    for (const std::string_view name : source.input) node.inputs.push_back(id_of(scope, name));
    for (const std::string_view name : source.output) node.outputs.push_back(declare(scope, name));
    for (const proto::Attribute& entry : source.attribute) {
      if (!entry.ref_attr_name.empty()) {
        const auto given = scope.attributes->find(entry.ref_attr_name);
        if (given != scope.attributes->end()) node.attributes.emplace(entry.name, given->second);
      } else if (entry.g) {
        Scope inner{scope.opset, scope.prefix, scope.attributes, &scope};
        read_body(inner, *entry.g, node.bodies.emplace_back(Body{.name = std::string(entry.name)}));
      } else if (auto value = attribute(entry)) {
        node.attributes.emplace(entry.name, std::move(*value));
      }
    }

    if (node.type == "Constant") {
      define(node.output(0), value_of_constant(node));
    } else if (const proto::Function* function = functions_.called_by(source)) {
      add_call(*function, std::move(node), body);
    } else {
      body.nodes.push_back(std::move(node));
    }
  }

  void add_call(const proto::Function& function, Node call, Body& body) {
    for (const proto::Attribute& entry : function.attribute_proto) {
      if (auto value = attribute(entry)) call.attributes.emplace(entry.name, std::move(*value));
    }
    Scope scope{default_opset(function.opset_import).value_or(call.opset), call.name + "/", &call.attributes};
    for (std::size_t i = 0; i < function.input.size(); ++i)
      scope.ids.emplace(function.input[i], call.input(i));
    for (std::size_t i = 0; i < function.output.size(); ++i) {
      if (call.output(i) != no_value) scope.ids.emplace(function.output[i], call.output(i));
    }
    for (const proto::Node& node : function.node) add_node(scope, node, body);
  }

  const proto::Model& model_;
  Functions functions_;
  WeightReader weights_;
  Graph graph_;
};

}  // namespace

Graph read_onnx(const Source& source) {
  const std::string_view bytes = source.file.bytes();
  proto::Model model;
  // The opsets follow the graph, so a file that was cut between two fields lacks them.
  const bool whole =
      decode(bytes, model) && model.graph && (!model.opset_import.empty() || model.ir_version < 3);
  if (!whole && model.ir_version) {
    fail(ErrorCode::BadFormat, "the file is truncated or damaged: its {} bytes are not a whole ONNX model",
         bytes.size());
  }
  if (!whole) fail(ErrorCode::BadFormat, "the file is not an ONNX model or a TFLite one");
  return Reader(model, source).read();
}

std::optional<std::vector<Array>> read_onnx_datum(const Source& source, const Port& port) {
  const std::string_view bytes = source.file.bytes();
  refuse_lfs_pointer(bytes, "the file");
  proto::Container container;
  const bool is_whole =
      port.is_sequence || port.is_optional
          ? decode(bytes, container)
          : decode(bytes, container.tensors.emplace_back()) && container.tensors[0].data_type;
  if (!is_whole) fail(ErrorCode::BadFormat, "the file is truncated, or is not an ONNX tensor");
  if (port.is_optional && !container.sequence && container.tensors.empty()) return std::nullopt;
  std::vector<Array> arrays;
  for (const proto::Tensor& tensor : (container.sequence ? *container.sequence : container).tensors)
    arrays.push_back(WeightReader(source).array(tensor));
  return arrays;
}

}  // namespace tessera::models::detail
