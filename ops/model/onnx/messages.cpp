// protozero checks wire types only by `assert`, so each field is matched by its number and its wire type. As
// in protobuf, a list may be packed or not, and a message that comes twice is merged.

#include "ops/model/onnx/messages.hpp"

#include <utility>

#include <protozero/pbf_reader.hpp>

#include "ops/model/elements.hpp"

namespace tessera::models::detail::proto {
namespace {

using Wire = protozero::pbf_wire_type;

/// An empty message takes two bytes of the file, and hundreds here.
constexpr std::size_t max_messages = 8'000'000;

/// The field that a reader is at. Each member takes it if it has this number and a wire type that suits.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : reader_(reader) {}

  std::optional<Text> text(std::uint32_t number) {
    if (!is(number, Wire::length_delimited)) return std::nullopt;
    const protozero::data_view view = reader_.get_view();
    return Text(view.data(), view.size());
  }
  std::optional<std::int64_t> integer(std::uint32_t number) {
    return is(number, Wire::varint) ? std::optional(reader_.get_int64()) : std::nullopt;
  }
  template <class Real>
  std::optional<Real> real(std::uint32_t number) {
    if constexpr (sizeof(Real) == 4)
      return is(number, Wire::fixed32) ? std::optional(reader_.get_float()) : std::nullopt;
    else
      return is(number, Wire::fixed64) ? std::optional(reader_.get_double()) : std::nullopt;
  }

  template <class Add>
  void integers(std::uint32_t number, const Add& add) {
    if (const auto one = integer(number)) add(*one);
    if (!is(number, Wire::length_delimited)) return;
    for (const std::int64_t each : reader_.get_packed_int64()) add(each);
  }

  template <class Target>
  void read_text(std::uint32_t number, Target& target) {
    if (const auto value = text(number)) target = *value;
  }
  void read_list(std::uint32_t number, std::vector<Text>& list) {
    if (const auto value = text(number)) list.push_back(*value);
  }
  void read_list(std::uint32_t number, Numbers& list) {
    integers(number, [&](std::int64_t each) { list.push_back(each); });
  }
  void read_list(std::uint32_t number, std::vector<float>& list) {
    if (const auto one = real<float>(number)) list.push_back(*one);
    if (!is(number, Wire::length_delimited)) return;
    for (const float each : reader_.get_packed_float()) list.push_back(each);
  }

  void skip_unless_taken() {
    if (!is_taken_) reader_.skip();
  }

 private:
  bool is(std::uint32_t number, Wire wire) {
    if (is_taken_ || reader_.tag_and_type() != protozero::tag_and_type(number, wire)) return false;
    return is_taken_ = true;
  }

  protozero::pbf_reader& reader_;
  bool is_taken_ = false;
};

template <class Visit>
void for_each_field(Text message, const Visit& visit) {
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next()) {
    Field field(reader);
    visit(field);
    field.skip_unless_taken();
  }
}

class Decoder {
 public:
  template <class Message>
  void merge(Text bytes, Message& message) {
    if (++messages_ > max_messages)
      fail(ErrorCode::LimitExceeded, "the model has more than {} nodes, attributes and weights",
           max_messages);
    if constexpr (std::is_same_v<Message, Node>) check_node_count(++nodes_);
    if constexpr (requires { message.bytes; }) message.bytes += bytes.size();
    if constexpr (requires { message.pieces; }) message.pieces.push_back(bytes);
    for_each_field(bytes, [&](Field& field) { read(field, message); });
  }

 private:
  template <class Message>
  void child(Field& field, std::uint32_t number, Message& message) {
    if (const auto bytes = field.text(number)) merge(*bytes, message);
  }
  template <class Message>
  void child(Field& field, std::uint32_t number, std::vector<Message>& list) {
    if (const auto bytes = field.text(number)) merge(*bytes, list.emplace_back());
  }
  /// Only these can hold their own kind.
  template <class Message>
  void child(Field& field, std::uint32_t number, std::unique_ptr<Message>& message) {
    const auto bytes = field.text(number);
    if (!bytes) return;
    if (!message) message = std::make_unique<Message>();
    check_nesting(depth_++);
    merge(*bytes, *message);
    --depth_;
  }

  static void read(Field& field, Entry& entry) {
    field.read_text(1, entry.key);
    field.read_text(2, entry.value);
  }

  void read(Field& field, Tensor& tensor) {
    field.read_list(1, tensor.dims);
    if (const auto type = field.integer(2)) tensor.data_type = static_cast<ElementType>(*type);
    field.read_text(8, tensor.name);
    field.read_text(9, tensor.raw_data);
    child(field, 13, tensor.external_data);
    if (const auto location = field.integer(14)) tensor.is_external = *location == 1;
  }

  void read(Field& field, SparseTensor& tensor) {
    child(field, 1, tensor.values);
    child(field, 2, tensor.indices);
    field.read_list(3, tensor.dims);
  }

  static void read(Field& field, Dimension& dimension) {
    if (const auto size = field.integer(1)) dimension = {.dim_value = size};
    if (const auto symbol = field.text(2)) dimension = {.dim_param = *symbol};
  }

  void read_tensor_type(Field& field, Type& type) {
    if (const auto element = field.integer(1)) type.elem_type = static_cast<ElementType>(*element);
    if (const auto shape = field.text(2)) {
      std::vector<Dimension>& axes = type.shape ? *type.shape : type.shape.emplace();
      for_each_field(*shape, [&](Field& axis) { child(axis, 1, axes); });
    }
  }

  void read(Field& field, Type& type) {
    if (const auto tensor = field.text(1)) {
      type.is_tensor = true;
      for_each_field(*tensor, [&](Field& inner) { read_tensor_type(inner, type); });
    }
    const std::optional<Text> sequence = field.text(4);
    const std::optional<Text> optional = field.text(9);
    if (field.text(5) || field.text(7) || field.text(8) || ((sequence || optional) && type.is_sequence) ||
        (optional && type.is_optional)) {
      type.is_other = true;
    } else if (sequence || optional) {
      (sequence ? type.is_sequence : type.is_optional) = true;
      for_each_field(sequence ? *sequence : *optional, [&](Field& inner) { child(inner, 1, type); });
    }
  }

  void read(Field& field, ValueInfo& info) {
    field.read_text(1, info.name);
    child(field, 2, info.type);
  }

  void read(Field& field, Attribute& attribute) {
    field.read_text(1, attribute.name);
    if (const auto real = field.real<float>(2)) attribute.f = real;
    if (const auto integer = field.integer(3)) attribute.i = integer;
    field.read_text(4, attribute.s);
    child(field, 5, attribute.t);
    child(field, 6, attribute.g);
    field.read_list(7, attribute.floats);
    field.read_list(8, attribute.ints);
    field.read_list(9, attribute.strings);
    if (const auto kind = field.integer(20)) attribute.type = static_cast<Attribute::Kind>(*kind);
    field.read_text(21, attribute.ref_attr_name);
    child(field, 22, attribute.sparse_tensor);
  }

  void read(Field& field, Node& node) {
    field.read_list(1, node.input);
    field.read_list(2, node.output);
    field.read_text(3, node.name);
    field.read_text(4, node.op_type);
    child(field, 5, node.attribute);
    field.read_text(7, node.domain);
    field.read_text(8, node.overload);
  }

  void read(Field& field, Graph& graph) {
    child(field, 1, graph.node);
    child(field, 5, graph.initializer);
    child(field, 11, graph.input);
    child(field, 12, graph.output);
    child(field, 15, graph.sparse_initializer);
  }

  static void read(Field& field, Opset& opset) {
    field.read_text(1, opset.domain);
    opset.version = field.integer(2).value_or(opset.version);
  }

  void read(Field& field, Function& function) {
    field.read_text(1, function.name);
    field.read_list(4, function.input);
    field.read_list(5, function.output);
    child(field, 7, function.node);
    child(field, 9, function.opset_import);
    field.read_text(10, function.domain);
    child(field, 11, function.attribute_proto);
    field.read_text(13, function.overload);
  }

  void read(Field& field, Model& model) {
    if (const auto version = field.integer(1)) model.ir_version = version;
    field.read_text(2, model.producer_name);
    field.read_text(3, model.producer_version);
    child(field, 7, model.graph);
    child(field, 8, model.opset_import);
    child(field, 25, model.functions);
  }

  void read(Field& field, Container& container) {
    child(field, 3, container.tensors);
    child(field, 5, container.sequence);
  }

  std::size_t messages_ = 0;
  std::size_t nodes_ = 0;
  int depth_ = 0;
};

template <class Message>
bool decode_whole(Text bytes, Message& message) {
  if (bytes.size() > max_file_bytes) {
    fail(ErrorCode::LimitExceeded,
         "the file has {} bytes, and ONNX's limit is 2 GiB; export the weights as external data",
         bytes.size());
  }
  try {
    Decoder().merge(bytes, message);
    return true;
  } catch (const protozero::exception&) {
    return false;
  }
}

template <class T>
Text bytes_of(const T& value, std::size_t count = sizeof(T)) {
  return {reinterpret_cast<const char*>(&value), count};
}

}  // namespace

bool decode(Text bytes, Model& model) { return decode_whole(bytes, model); }
bool decode(Text bytes, Tensor& tensor) { return decode_whole(bytes, tensor); }
bool decode(Text bytes, Container& container) { return decode_whole(bytes, container); }

Text typed_data(const Tensor& tensor, ElementType type, std::string& storage) try {
  using enum ElementType;
  // float_data, double_data, int64_data, uint64_data, and int32_data for all that are narrower.
  const std::uint32_t number = type == Float32                    ? 4
                               : type == Float64                  ? 10
                               : type == Int64                    ? 7
                               : type == UInt32 || type == UInt64 ? 11
                                                                  : 5;
  const auto width = static_cast<std::size_t>(std::max(1, stored_bits(type) / 8));
  Text lone_run;
  const auto append = [&](Text bytes) { storage.append(std::exchange(lone_run, {})).append(bytes); };
  const auto read = [&](Field& field) {
    if (type != Float32 && type != Float64)
      return field.integers(number, [&](std::int64_t each) { append(bytes_of(each, width)); });
    if (const auto run = field.text(number)) {
      if (storage.empty() && lone_run.empty())
        lone_run = *run;
      else
        append(*run);
    } else if (type == Float32) {
      if (const auto one = field.real<float>(number)) append(bytes_of(*one));
    } else if (const auto one = field.real<double>(number)) {
      append(bytes_of(*one));
    }
  };
  for (const Text piece : tensor.pieces) for_each_field(piece, read);
  return storage.empty() ? lone_run : storage;
} catch (const protozero::exception&) {
  fail(ErrorCode::BadFormat, "the data of the weight '{}' is damaged", tensor.name);
}

}  // namespace tessera::models::detail::proto
