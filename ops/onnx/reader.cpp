// From protobuf messages to a `Graph`. No other file of the library sees protobuf.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstring>
#include <unordered_map>

#include "ops/onnx/graph.hpp"
#include "ops/onnx/storage.hpp"

namespace tessera::onnx::detail {
namespace {

namespace proto = ::ONNX_NAMESPACE;

constexpr int max_function_depth = 64;
constexpr std::size_t max_nodes = 1'000'000;
constexpr std::int64_t max_sparse_elements = std::int64_t{1} << 26;

template <class Message>
bool parse(Message& message, std::string_view bytes) {
  if (bytes.size() > INT_MAX) fail(ErrorCode::LimitExceeded, "an ONNX file holds at most 2 GiB");
  refuse_lfs_pointer(bytes, "the file");
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(const std::string& domain, const std::string& name) {
  return is_default_domain(domain) ? name : domain + "." + name;
}

std::optional<std::int64_t> default_opset(const auto& imports) {
  for (const proto::OperatorSetIdProto& opset : imports) {
    if (is_default_domain(opset.domain())) return opset.version();
  }
  return std::nullopt;
}

Shape shape_of(std::string_view name, const auto& dims) {
  if (dims.size() > max_rank) {
    fail(ErrorCode::LimitExceeded, "the weight '{}' has {} axes, and the limit is {}", name, dims.size(),
         max_rank);
  }
  const Shape shape(std::span(dims.data(), static_cast<std::size_t>(dims.size())));
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    fail(ErrorCode::BadFormat, "the weight '{}' has a negative size in its shape {}", name, shape);
  }
  return shape;
}

/// The elements of a typed field, as `raw_data` would hold them. `int32_data` serves all the narrower types.
std::string typed_data(const proto::TensorProto& tensor, ElementType type) {
  std::string bytes;
  const auto append = [&](const auto& field) {
    for (const auto& element : field)
      bytes.append(reinterpret_cast<const char*>(&element), stored_bytes(type));
  };
  if (type == ElementType::Float32) {
    append(tensor.float_data());
  } else if (type == ElementType::Float64) {
    append(tensor.double_data());
  } else if (type == ElementType::Int64) {
    append(tensor.int64_data());
  } else {
    append(tensor.int32_data());
  }
  return bytes;
}

std::uint64_t byte_count(std::string_view name, const proto::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorCode::BadFormat, "the weight '{}' has '{}' as its {}", name, text, entry.key());
  }
  return count;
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
  explicit Reader(const std::vector<std::string>& folders) : folders_(folders) {}

  Graph read(const proto::ModelProto& model) && {
    graph_.producer = model.producer_name();
    if (!model.producer_version().empty()) graph_.producer += " " + model.producer_version();
    graph_.ir_version = model.ir_version();
    graph_.opset = default_opset(model.opset_import()).value_or(1);
    for (const proto::FunctionProto& function : model.functions()) {
      // Overloads are told apart by a field that old message classes lack, so they count as unsupported.
      const auto [entry, is_new] =
          functions_.emplace(qualified(function.domain(), function.name()), &function);
      if (!is_new) entry->second = nullptr;
    }

    const proto::GraphProto& source = model.graph();
    Scope scope{.opset = graph_.opset};
    for (const auto& tensor : source.initializer()) define(id_of(scope, tensor.name()), dense(tensor));
    for (const auto& tensor : source.sparse_initializer()) {
      define(id_of(scope, tensor.values().name()), sparse(tensor));
    }
    for (const proto::ValueInfoProto& input : source.input()) {
      const ValueId id = named_id(scope, input);
      if (graph_.values[id].type != ElementType::Undefined) continue;
      graph_.inputs.push_back(port(input, id));
      graph_.input_values.push_back(id);
    }
    if (expanded_size(source.node(), 0) > max_nodes)
      fail(ErrorCode::LimitExceeded, "the model has more than {} nodes", max_nodes);
    for (const proto::NodeProto& node : source.node()) add_node(scope, node);
    for (const proto::ValueInfoProto& output : source.output()) {
      const ValueId id = named_id(scope, output);
      graph_.outputs.push_back(port(output, id));
      graph_.output_values.push_back(id);
    }
    return std::move(graph_);
  }

  Value dense(const proto::TensorProto& tensor) {
    const std::string& name = tensor.name();
    const auto type = static_cast<ElementType>(tensor.data_type());
    if (!dtype_for(type)) return {.type = type, .unsupported = "dtype " + to_string(type)};
    const Shape shape = shape_of(name, tensor.dims());
    Array array = tensor.data_location() == proto::TensorProto::EXTERNAL
                      ? decode_elements(name, shape, type, external_data(tensor, shape, type))
                  : tensor.has_raw_data() ? decode_elements(name, shape, type, tensor.raw_data())
                                          : decode_elements(name, shape, type, typed_data(tensor, type));
    return {.constant = std::make_shared<Array>(std::move(array)), .type = type};
  }

 private:
  /// The names of the graph, or of one call of a function.
  struct Scope {
    std::int64_t opset = 0;
    std::string prefix;
    int depth = 0;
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

  std::string external_data(const proto::TensorProto& tensor, const Shape& shape, ElementType type) {
    std::string location;
    std::uint64_t offset = 0;
    std::uint64_t length = static_cast<std::uint64_t>(shape.elements()) * stored_bytes(type);
    for (const proto::StringStringEntryProto& entry : tensor.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = byte_count(tensor.name(), entry);
      if (entry.key() == "length") length = byte_count(tensor.name(), entry);
    }
    check_stored_size(tensor.name(), shape, type, length);
    const std::string path = external_path(tensor.name(), location, folders_);
    if (std::ranges::find(graph_.external_files, path) == graph_.external_files.end()) {
      refuse_lfs_pointer(read_start(path), path);
      graph_.external_files.push_back(path);
    }
    return read_bytes(path, offset, length);
  }

  Value sparse(const proto::SparseTensorProto& tensor) {
    Value value = dense(tensor.values());
    const Value places = dense(tensor.indices());
    if (!value.constant) return value;
    const std::string& name = tensor.values().name();
    const Shape shape = shape_of(name, tensor.dims());
    if (shape.elements() > max_sparse_elements) {
      fail(ErrorCode::LimitExceeded, "the sparse weight '{}' is {}, and the limit is {} elements", name,
           shape, max_sparse_elements);
    }
    const auto check = [&](bool holds) {
      if (!holds)
        fail(ErrorCode::BadFormat, "the indices of the sparse weight '{}' do not match its shape", name);
    };
    check(places.type == ElementType::Int64);
    // Each element has either one row-major position, or one coordinate for each axis.
    const Shape extents = places.constant->shape.rank() == 1 ? Shape{shape.elements()} : shape;
    const std::vector<std::int64_t> indices = places.constant->values<std::int64_t>();
    const std::int64_t count = value.constant->shape.elements();
    check(std::ssize(indices) == count * extents.rank());

    Array array = Array::zeros(shape, value.constant->dtype);
    const auto bytes = static_cast<std::int64_t>(element_bytes(array.dtype));
    auto index = indices.begin();
    for (std::int64_t i = 0; i < count; ++i) {
      std::int64_t position = 0;
      for (const std::int64_t extent : extents) {
        check(*index >= 0 && *index < extent);
        position = position * extent + *index++;
      }
      std::copy_n(value.constant->bytes.begin() + i * bytes, bytes, array.bytes.begin() + position * bytes);
    }
    value.constant = std::make_shared<Array>(std::move(array));
    return value;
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
    if (source.has_t()) return dense(source.t());
    if (source.has_sparse_tensor()) return sparse(source.sparse_tensor());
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

  /// Counts nodes without making them, as far as the limit. Calls that `add_body` will refuse count as one.
  std::size_t expanded_size(const google::protobuf::RepeatedPtrField<proto::NodeProto>& nodes, int depth) {
    std::size_t size = nodes.size();
    for (const proto::NodeProto& node : nodes) {
      const auto function = functions_.find(qualified(node.domain(), node.op_type()));
      if (function == functions_.end() || !function->second || depth >= max_function_depth) continue;
      const auto [known, is_new] = expanded_sizes_.try_emplace(function->second);
      std::size_t& body_size = known->second;
      if (is_new) body_size = expanded_size(function->second->node(), depth + 1);
      size = std::min(size + body_size, max_nodes + 1);
    }
    return size;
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
    } else if (const auto function = functions_.find(node.type);
               function != functions_.end() && function->second) {
      add_body(*function->second, std::move(node), scope.depth + 1);
    } else {
      graph_.nodes.push_back(std::move(node));
    }
  }

  void add_body(const proto::FunctionProto& function, Node call, int depth) {
    if (depth > max_function_depth) {
      fail(ErrorCode::BadFormat, "the function '{}' calls itself, or lies more than {} calls deep", call.type,
           max_function_depth);
    }
    Scope scope{.opset = default_opset(function.opset_import()).value_or(call.opset),
                .prefix = call.name + "/",
                .depth = depth,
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

  const std::vector<std::string>& folders_;
  Graph graph_;
  std::unordered_map<std::string, const proto::FunctionProto*> functions_;
  std::unordered_map<const proto::FunctionProto*, std::size_t> expanded_sizes_;
};

}  // namespace

Graph read_graph(std::string_view bytes, const std::vector<std::string>& folders) {
  if (bytes.empty()) fail(ErrorCode::BadFormat, "the file is empty");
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
  return Reader(folders).read(model);
}

Array read_tensor(std::string_view bytes, const std::vector<std::string>& folders) {
  proto::TensorProto tensor;
  if (!parse(tensor, bytes) || !tensor.has_data_type()) {
    fail(ErrorCode::BadFormat, "the file is truncated, or is not an ONNX tensor");
  }
  const Value value = Reader(folders).dense(tensor);
  if (!value.constant) fail(ErrorCode::Unsupported, "the tensor has the unsupported {}", value.unsupported);
  return *value.constant;
}

}  // namespace tessera::onnx::detail
