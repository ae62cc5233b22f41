// Orders a graph's nodes, and checks that each can run.

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "ops/model/operator.hpp"

namespace tessera::models::detail {
namespace {

/// The newest opset whose changes are known to leave the supported operators as they are implemented.
constexpr std::int64_t newest_opset = 27;

/// The producer of a body's input.
constexpr std::size_t given = SIZE_MAX;

std::unordered_map<ValueId, std::size_t> find_producers(const Graph& graph, const Body& body) {
  std::unordered_map<ValueId, std::size_t> producers;
  const auto set = [&](ValueId id, std::size_t producer) {
    if (graph.values[id].constant || !producers.emplace(id, producer).second)
      fail(ErrorCode::BadFormat, "'{}' is defined twice", graph.values[id].name);
  };
  for (const ValueId id : body.input_values) set(id, given);
  for (std::size_t i = 0; i < body.nodes.size(); ++i) {
    for (const ValueId id : body.nodes[i].outputs) {
      if (id != no_value) set(id, i);
    }
  }
  return producers;
}

/// A depth-first walk back from the outputs, on a stack of its own because graphs can be very deep. Adds to
/// `captures` what the body reads and does not define.
void keep_live_nodes_in_order(const Graph& graph, Body& body, std::set<ValueId>& captures) {
  enum class Mark { New, Open, Done };
  struct Visit {
    std::size_t node;
    std::size_t next_input = 0;
  };
  const auto producers = find_producers(graph, body);
  std::vector<Mark> marks(body.nodes.size(), Mark::New);
  std::vector<Visit> stack;
  std::vector<Node> ordered;

  const auto need = [&](ValueId id) {
    if (id == no_value || graph.values[id].constant) return;
    const auto producer = producers.find(id);
    if (producer == producers.end()) captures.insert(id);
    if (producer == producers.end() || producer->second == given || marks[producer->second] == Mark::Done)
      return;
    Node& node = body.nodes[producer->second];
    if (std::exchange(marks[producer->second], Mark::Open) == Mark::Open) {
      fail(ErrorCode::BadFormat, "the graph has a cycle: {} depends on its own output '{}'", node.label(),
           graph.values[id].name);
    }
    std::set<ValueId> captured;
    for (Body& inner : node.bodies) keep_live_nodes_in_order(graph, inner, captured);
    node.captures.assign(captured.begin(), captured.end());
    stack.push_back({producer->second});
  };
  for (const ValueId output : body.output_values) {
    need(output);
    while (!stack.empty()) {
      Node& node = body.nodes[stack.back().node];
      const std::size_t input = stack.back().next_input++;
      if (input < node.inputs.size() + node.captures.size()) {
        need(input < node.inputs.size() ? node.inputs[input] : node.captures[input - node.inputs.size()]);
      } else {
        marks[stack.back().node] = Mark::Done;
        ordered.push_back(std::move(node));
        stack.pop_back();
      }
    }
  }
  body.nodes = std::move(ordered);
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
    if (const auto* tensor = std::get_if<Value>(&attribute); tensor && !tensor->constant)
      unsupported.insert(tensor->unsupported);
  }
  if (const ElementType type = type_attribute(node); type != ElementType::Undefined && !dtype_for(type))
    unsupported.insert("dtype " + to_string(type));
}

/// How much it helps that the host has a value.
enum class Want : std::uint8_t {
  None,
  /// It takes a wait otherwise. That is better than a plan for each value, unless it is one integer.
  Choice,
  Setting,
};

void mark_wants(const Body& body, std::vector<Want>& wants) {
  const auto raise = [&](ValueId id, Want want) {
    if (id != no_value) wants[id] = std::max(wants[id], want);
  };
  for (const Node& node : std::views::reverse(body.nodes)) {
    if (node.op == nullptr) continue;
    Want of_results = Want::None;
    for (const ValueId id : node.outputs)
      of_results = std::max(of_results, id == no_value ? Want::None : wants[id]);
    // What sums or selects is data, even if a shape follows from it.
    if (is_in(reduction_operators(), node) || is_in(selection_operators(), node))
      of_results = std::min(of_results, Want::Choice);
    for (const Body& inner : node.bodies) {
      for (const ValueId id : inner.output_values) raise(id, of_results);
      // The first output of a loop's body is its condition.
      if (node.type == "Loop" && !inner.output_values.empty()) raise(inner.output_values[0], Want::Choice);
      mark_wants(inner, wants);
      for (std::size_t i = 0; i < inner.input_values.size(); ++i)
        raise(node.input(i), std::min(wants[inner.input_values[i]], Want::Choice));
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Use use = node.op->use(i);
      if (use == Use::Data) raise(node.inputs[i], of_results);
      if (use == Use::Choice) raise(node.inputs[i], Want::Choice);
      if (use == Use::Setting) raise(node.inputs[i], Want::Setting);
    }
  }
}

bool is_one_integer(const Port& port) {
  return !is_float(port.dtype) && port.shape &&
         std::ranges::all_of(*port.shape, [](const Dimension& axis) { return axis.size == 1; });
}

void mark_inputs_that_decide_shapes(Graph& graph) {
  std::vector<Want> wants(graph.values.size());
  mark_wants(graph, wants);
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    Port& port = graph.inputs[i];
    const Want want = wants[graph.input_values[i]];
    port.decides_shapes =
        !port.is_sequence && (want == Want::Setting || (want == Want::Choice && is_one_integer(port)));
  }
}

}  // namespace

void check_node_count(std::size_t count) {
  if (count > max_nodes) fail(ErrorCode::LimitExceeded, "the model has more than {} nodes", max_nodes);
}

void check_nesting(int depth) {
  if (depth > max_nesting)
    fail(ErrorCode::LimitExceeded, "the model's subgraphs and functions are nested more than {} deep",
         max_nesting);
}

std::vector<std::string> link(Graph& graph) {
  std::set<ValueId> undefined;
  keep_live_nodes_in_order(graph, graph, undefined);
  for (const ValueId id : undefined) {
    if (graph.values[id].unsupported.empty())
      fail(ErrorCode::BadFormat, "'{}' is used, but no node, weight or input defines it",
           graph.values[id].name);
  }

  std::set<std::string> unsupported;
  const auto check_values = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id != no_value && !graph.values[id].unsupported.empty())
        unsupported.insert(graph.values[id].unsupported);
    }
  };
  for_each_body(graph, [&](Body& body) {
    check_values(body.input_values);
    check_values(body.output_values);
    for (Node& node : body.nodes) {
      if (node.op == nullptr) node.op = find_operator(node.type);
      note_unsupported(node, unsupported);
      check_values(node.inputs);
      graph.draws_random_numbers |= is_in(random_operators(), node);
    }
  });
  mark_inputs_that_decide_shapes(graph);
  return {unsupported.begin(), unsupported.end()};
}

}  // namespace tessera::models::detail
