// Orders a graph's nodes, and checks that each can run.

#include <algorithm>
#include <ranges>
#include <set>

#include "ops/onnx/graph.hpp"
#include "ops/onnx/operator.hpp"

namespace tessera::onnx::detail {
namespace {

/// The newest opset whose changes are known to leave the supported operators as they are implemented.
constexpr std::int64_t newest_opset = 27;

constexpr std::size_t no_node = SIZE_MAX;
/// The producer of an input or a constant.
constexpr std::size_t given = SIZE_MAX - 1;

std::vector<std::size_t> find_producers(const Graph& graph) {
  std::vector<std::size_t> producers(graph.values.size(), no_node);
  const auto set = [&](ValueId id, std::size_t producer) {
    if (producers[id] != no_node) fail(ErrorCode::BadFormat, "'{}' is defined twice", graph.values[id].name);
    producers[id] = producer;
  };
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].constant) set(id, given);
  }
  for (const ValueId id : graph.input_values) set(id, given);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const ValueId id : graph.nodes[i].outputs) {
      if (id != no_value) set(id, i);
    }
  }
  return producers;
}

/// A depth-first walk back from the outputs, on a stack of its own because graphs can be very deep.
void keep_live_nodes_in_order(Graph& graph) {
  enum class Mark { New, Open, Done };
  struct Visit {
    std::size_t node;
    std::size_t next_input = 0;
  };
  const std::vector<std::size_t> producers = find_producers(graph);
  std::vector<Mark> marks(graph.nodes.size(), Mark::New);
  std::vector<Visit> stack;
  std::vector<Node> ordered;

  const auto need = [&](ValueId id) {
    if (id == no_value || producers[id] == given) return;
    const std::size_t node = producers[id];
    if (node == no_node) {
      if (!graph.values[id].unsupported.empty()) return;
      fail(ErrorCode::BadFormat, "'{}' is used, but no node, weight or input defines it",
           graph.values[id].name);
    }
    if (marks[node] == Mark::Open) {
      fail(ErrorCode::BadFormat, "the graph has a cycle: {} depends on its own output '{}'",
           graph.nodes[node].label(), graph.values[id].name);
    }
    if (marks[node] == Mark::Done) return;
    marks[node] = Mark::Open;
    stack.push_back({node});
  };
  for (const ValueId output : graph.output_values) {
    need(output);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      Node& node = graph.nodes[visit.node];
      if (visit.next_input < node.inputs.size()) {
        need(node.inputs[visit.next_input++]);
      } else {
        marks[visit.node] = Mark::Done;
        ordered.push_back(std::move(node));
        stack.pop_back();
      }
    }
  }
  graph.nodes = std::move(ordered);
}

void note_unsupported(const Node& node, std::set<std::string>& unsupported) {
  if (node.op == nullptr) {
    unsupported.insert(node.type);
    return;
  }
  if (node.opset > newest_opset) unsupported.insert(fmt::format("opset {}", node.opset));
  if (node.opset < node.op->since) {
    unsupported.insert(fmt::format("{} before opset {}", node.type, node.op->since));
    return;
  }
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* tensor = std::get_if<Value>(&attribute); tensor && !tensor->constant) {
      unsupported.insert(tensor->unsupported);
    }
    if (name == "to" || name == "dtype") {
      const auto type = static_cast<ElementType>(node.attribute<std::int64_t>(name));
      if (!dtype_for(type)) unsupported.insert("dtype " + to_string(type));
    }
  }
}

void mark_inputs_that_decide_shapes(Graph& graph) {
  std::vector<bool> on_host(graph.values.size());
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (node.op == nullptr) continue;
    const bool result_on_host =
        std::ranges::any_of(node.outputs, [&](ValueId id) { return id != no_value && on_host[id]; });
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Use use = node.op->use(i);
      if (node.inputs[i] != no_value && (use == Use::Setting || (use == Use::Data && result_on_host))) {
        on_host[node.inputs[i]] = true;
      }
    }
  }
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    graph.inputs[i].decides_shapes = on_host[graph.input_values[i]];
  }
}

}  // namespace

std::vector<std::string> link(Graph& graph) {
  keep_live_nodes_in_order(graph);

  std::set<std::string> unsupported;
  const auto check_values = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id != no_value && !graph.values[id].unsupported.empty())
        unsupported.insert(graph.values[id].unsupported);
    }
  };
  check_values(graph.input_values);
  check_values(graph.output_values);
  for (Node& node : graph.nodes) {
    node.op = find_operator(node.type);
    note_unsupported(node, unsupported);
    check_values(node.inputs);
  }
  mark_inputs_that_decide_shapes(graph);
  return {unsupported.begin(), unsupported.end()};
}

}  // namespace tessera::onnx::detail
