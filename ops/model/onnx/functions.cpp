#include "ops/model/onnx/functions.hpp"

#include <algorithm>

namespace tessera::models::detail {
namespace {

/// What a list of nodes comes to, with its subgraphs and the bodies of all that it calls.
struct Expansion {
  std::uint64_t nodes = 0;
  std::uint64_t bytes = 0;  ///< That the calls add.
  int depth = 0;

  void add(const Expansion& inner, std::uint64_t call_bytes) {
    nodes += inner.nodes;
    // Each node of a function may take the call's name and attributes.
    bytes += inner.bytes + inner.nodes * call_bytes;
    depth = std::max(depth, inner.depth + 1);
    check_node_count(static_cast<std::size_t>(nodes));
    if (bytes > proto::max_file_bytes)
      fail(ErrorCode::LimitExceeded, "with its functions expanded, the model passes the limit of 2 GiB");
  }
};

/// Measures each function once, and makes no node.
class ExpansionMeter {
 public:
  explicit ExpansionMeter(const Functions& functions) : functions_(functions) {}

  Expansion measure(const std::vector<proto::Node>& nodes, int depth) {
    check_nesting(depth);
    Expansion total{.nodes = nodes.size()};
    for (const proto::Node& node : nodes) {
      for (const proto::Attribute& attribute : node.attribute) {
        if (attribute.g) total.add(measure(attribute.g->node, depth + 1), 0);
      }
      if (const proto::Function* function = functions_.called_by(node))
        total.add(measure_body(*function, depth + 1), node.bytes);
    }
    return total;
  }

 private:
  Expansion measure_body(const proto::Function& function, int depth) {
    const auto [entry, is_new] = bodies_.try_emplace(&function);
    std::optional<Expansion>& body = entry->second;
    if (!is_new && !body)
      fail(ErrorCode::BadFormat, "the function '{}' calls itself",
           proto::qualified(function.domain, function.name));
    if (!body) {
      body = measure(function.node, depth);
      body->bytes += function.bytes;
    }
    check_nesting(depth + body->depth);
    return *body;
  }

  const Functions& functions_;
  /// Nothing for a function that is being measured.
  std::map<const proto::Function*, std::optional<Expansion>> bodies_;
};

}  // namespace

Functions::Functions(const proto::Model& model) {
  for (const proto::Function& function : model.functions)
    functions_.emplace(std::pair(proto::qualified(function.domain, function.name), function.overload),
                       &function);
  ExpansionMeter(*this).measure(model.graph->node, 0);
}

const proto::Function* Functions::called_by(const proto::Node& node) const {
  const auto found = functions_.find({proto::qualified(node.domain, node.op_type), node.overload});
  return found == functions_.end() ? nullptr : found->second;
}

}  // namespace tessera::models::detail
