#include "ops/onnx/functions.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "ops/onnx/files.hpp"
#include "tex_util/require.hpp"

namespace tessera::onnx::detail {
namespace {

namespace protobuf = google::protobuf;

constexpr int max_function_depth = 64;
constexpr std::size_t max_nodes = 1'000'000;

void check_nodes(std::size_t count) {
  if (count > max_nodes) fail(ErrorCode::LimitExceeded, "the model has more than {} nodes", max_nodes);
}

/// Gives `visit` each field of `message` that has this number and is a message. Stops where it is damaged.
void for_each_field(std::string_view message, int number,
                    const std::function<void(std::string_view)>& visit) {
  using Wire = protobuf::internal::WireFormatLite;
  protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(message.data()),
                                        static_cast<int>(message.size()));
  while (const std::uint32_t tag = stream.ReadTag()) {
    if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&stream, tag)) return;
      continue;
    }
    int size = 0;
    if (!stream.ReadVarintSizeAsInt(&size) || !stream.Skip(size)) return;
    visit(message.substr(stream.CurrentPosition() - size, size));
  }
}

/// What a list of nodes comes to, with the bodies of all that it calls.
struct Expansion {
  std::size_t nodes = 0;
  std::size_t bytes = 0;  ///< That the calls add.
  int depth = 0;
};

/// Measures each function once, and makes no node.
class ExpansionMeter {
 public:
  explicit ExpansionMeter(const Functions& functions) : functions_(functions) {}

  Expansion measure(const protobuf::RepeatedPtrField<proto::NodeProto>& nodes, int depth) {
    Expansion total{.nodes = static_cast<std::size_t>(nodes.size())};
    for (const proto::NodeProto& node : nodes) {
      const std::string type = qualified(node.domain(), node.op_type());
      const proto::FunctionProto* function = functions_.find(type);
      if (function == nullptr) continue;
      const Expansion body = measure_body(*function, type, depth + 1);
      total.nodes += body.nodes;
      // Each node of the body may take the call's name and attributes.
      total.bytes += body.bytes + body.nodes * node.ByteSizeLong();
      total.depth = std::max(total.depth, body.depth + 1);
      check_nodes(total.nodes);
      if (total.bytes > max_file_bytes) {
        fail(ErrorCode::LimitExceeded, "with its functions expanded, the model passes the limit of 2 GiB");
      }
    }
    return total;
  }

 private:
  Expansion measure_body(const proto::FunctionProto& function, const std::string& type, int depth) {
    const auto [entry, is_new] = bodies_.try_emplace(&function);
    std::optional<Expansion>& body = entry->second;
    if (!is_new && !body) fail(ErrorCode::BadFormat, "the function '{}' calls itself", type);
    if (depth + (body ? body->depth : 0) > max_function_depth) {
      fail(ErrorCode::LimitExceeded, "the calls of the function '{}' are nested more than {} deep", type,
           max_function_depth);
    }
    if (!body) {
      body = measure(function.node(), depth);
      body->bytes += function.ByteSizeLong();
    }
    return *body;
  }

  const Functions& functions_;
  /// Nothing for a function that is being measured.
  std::unordered_map<const proto::FunctionProto*, std::optional<Expansion>> bodies_;
};

}  // namespace

Functions::Functions(const proto::ModelProto& model) {
  for (const proto::FunctionProto& function : model.functions()) {
    // Overloads are told apart by a field that old message classes lack, so they count as unsupported.
    const auto [entry, is_new] = by_type_.emplace(qualified(function.domain(), function.name()), &function);
    if (!is_new) entry->second = nullptr;
  }
  ExpansionMeter(*this).measure(model.graph().node(), 0);
}

const proto::FunctionProto* Functions::find(const std::string& type) const {
  const auto found = by_type_.find(type);
  return found == by_type_.end() ? nullptr : found->second;
}

void check_listed_nodes(std::string_view file) {
  check_file_size(file.size());
  std::size_t count = 0;
  const auto count_nodes = [&](int owner_field, int node_field) {
    for_each_field(file, owner_field, [&](std::string_view owner) {
      for_each_field(owner, node_field, [&](std::string_view) { check_nodes(++count); });
    });
  };
  count_nodes(proto::ModelProto::kGraphFieldNumber, proto::GraphProto::kNodeFieldNumber);
  count_nodes(proto::ModelProto::kFunctionsFieldNumber, proto::FunctionProto::kNodeFieldNumber);
}

}  // namespace tessera::onnx::detail
