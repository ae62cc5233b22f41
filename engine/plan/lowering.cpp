#include "engine/plan/lowering.hpp"

#include "engine/graph/rewrite.hpp"
#include "engine/plan/loops.hpp"

namespace tessera::detail {
namespace {

/// Of the whole stack, though each turn runs it for one part.
std::shared_ptr<const glsl::Kernel> stack_kernel(std::int64_t turns) {
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
    return in.read(0, glsl::Index(at.begin() + 1, at.end()));
  };
  return std::make_shared<const glsl::Kernel>(
      glsl::map_kernel("stack", {.cost = 0, .reads = 1 / static_cast<double>(turns)}, map));
}

class Lowerer {
 public:
  Lowerer(const Request& request, const std::unordered_set<const Node*>& shared, const DeviceProfile& device)
      : request_(request), shared_(shared), device_(device) {}

  LoweredGraph run() && {
    KernelGraph& graph = lowered_.graph;
    // A single op is planned in microseconds, of which growing these would be a good part.
    constexpr std::size_t few = 4;
    graph.vertices.reserve(few);
    lowered_.nodes.reserve(few);
    stack_.reserve(few);
    graph.fuses = request_.fuses;
    graph.is_replayed = request_.is_replayed;
    for (const auto& [node, form] : request_.wanted) graph.results.push_back({vertex_for(node), form});
    for (const auto& [rgba, style] : request_.drawings)
      graph.drawings.push_back({vertex_for(Access::node(rgba)), style});
    replace_unreached_siblings();
    complete(graph, device_);
    return std::move(lowered_);
  }

 private:
  /// A pending node, which waits for the inputs of its kernel or loop, or else for its replacement.
  struct Visit {
    NodePtr node;
    const std::string* name = nullptr;  ///< Its own, or that of the node that it helps to replace.
    std::shared_ptr<const glsl::Kernel> kernel;
    NodePtr replacement;
    std::size_t next_input = 0;
    const graph::Loop* loop = nullptr;
    int loop_id = no_loop;  ///< Once its initial values have vertices.
  };

  [[nodiscard]] bool has_vertex(const Node& node) const { return lowered_.vertex_of.contains(&node); }

  /// Without recursion, since a chain of ops has no limit.
  int vertex_for(const NodePtr& root) {
    enter(root, &root->name, true);
    while (!stack_.empty()) {
      Visit& visit = stack_.back();
      const graph::Tensors& inputs = visit.node->operation->inputs;
      if (visit.loop && visit.loop_id == no_loop && visit.next_input == visit.loop->variables.size())
        open_loop(visit);
      if ((visit.kernel || visit.loop) && visit.next_input < inputs.size()) {
        enter(Access::node(inputs[visit.next_input++]), visit.name, true);
      } else if (visit.loop) {
        close_loop(visit);
        stack_.pop_back();
      } else if (visit.kernel) {
        add_kernel(visit);
        stack_.pop_back();
      } else if (!has_vertex(*visit.replacement)) {
        enter(visit.replacement, visit.name, false);
      } else {
        replace(visit.node, lowered_.vertex_of.at(visit.replacement.get()));
        stack_.pop_back();
      }
    }
    return lowered_.vertex_of.at(root.get());
  }

  /// What stands for an op is stored and computed as the op would be. But floats on the way from integers to
  /// integers, as between the two passes of a blur, must not be rounded to halves.
  [[nodiscard]] unstable::Numerics numerics_within(const Node& node) const {
    const graph::Tensors& inputs = node.operation->inputs;
    const bool is_exact = is_integer(node.dtype) && !inputs.empty() && is_integer(inputs.front().dtype());
    if (!is_exact || !device_.limits.float32_targets) return node.numerics;
    return {.precision = Precision::Float32, .arithmetic = Precision::Float32};
  }

  void enter(const NodePtr& node, const std::string* name, bool may_rewrite) {
    if (has_vertex(*node)) return;
    if (!node->operation) return add_leaf(node);
    const unstable::NumericsScope scope(node->owner, numerics_within(*node));
    Visit visit{node, node->name.empty() ? name : &node->name};
    if (auto storage = node->viewed_storage()) {
      // Its source has got a texture since the op was called.
      visit.replacement = make_node(node->owner, node->shape, node->dtype);
      visit.replacement->keep(std::move(*storage));
    } else if (may_rewrite && request_.fuses) {
      visit.replacement = Access::node(graph::rewritten(Access::tensor(node)));
    }
    if (!visit.replacement || visit.replacement == node) lower_op(visit);
    stack_.push_back(std::move(visit));
  }

  void lower_op(Visit& visit) {
    const std::shared_ptr<Operation>& operation = visit.node->operation;
    if (const auto loop = graph::match<graph::Loop>(Access::tensor(visit.node))) {
      visit.loop = &loop->op;
      return;
    }
    if (const auto earlier = definitions_.find(operation); earlier != definitions_.end()) {
      visit.replacement = Access::node(earlier->second[visit.node->result]);
      return;
    }
    DeviceProfile device = device_;
    device.choices.precision = visit.node->numerics.precision.value_or(device.choices.precision);
    device.choices.arithmetic = visit.node->numerics.arithmetic.value_or(device.choices.arithmetic);
    graph::Lowered lowered = operation->op->lower({{operation->inputs, operation->results}, device});
    visit.kernel = std::move(lowered.kernel);
    if (visit.kernel) return;
    visit.replacement = Access::node(lowered.results[visit.node->result]);
    if (lowered.results.size() > 1) definitions_.emplace(operation, std::move(lowered.results));
  }

  Vertex& add_vertex(const NodePtr& node, const std::string& name) {
    const auto id = static_cast<int>(lowered_.nodes.size());
    lowered_.nodes.push_back(node);
    lowered_.vertex_of.emplace(node.get(), id);
    return lowered_.graph.vertices.emplace_back(
        Vertex{.shape = node->shape,
               .dtype = node->dtype,
               .name = node->name.empty() ? name : node->name,
               .precision = node->placeholder ? std::nullopt : node->numerics.precision,
               .first_output = id,
               .is_shared = shared_.contains(node.get()),
               .was_fused = node->was_fused});
  }

  void add_leaf(const NodePtr& node) {
    Vertex& leaf = add_vertex(node, {});
    leaf.values = node->host;
    for (const Storage& storage : node->storages) leaf.stored.push_back(storage.layout);
    if (!node->placeholder) return;
    if (node->placeholder->kind == Placeholder::Kind::Loop) refuse_loop_tensor();
    leaf.placeholder = node->placeholder->kind;
    leaf.format = node->placeholder->format;
    leaf.sampler = node->placeholder->sampler;
  }

  /// An op gives all of its results, also those that were dropped or computed before.
  static NodePtr result_of(const Visit& visit, std::size_t result) {
    const Operation& operation = *visit.node->operation;
    NodePtr node = operation.siblings.empty() ? visit.node : operation.siblings[result].lock();
    if (node && node->operation) return node;
    return make_node(visit.node->owner, operation.results[result].shape, operation.results[result].dtype);
  }

  [[nodiscard]] int input_of(const Visit& visit, std::size_t input) const {
    return lowered_.vertex_of.at(Access::node(visit.node->operation->inputs[input]).get());
  }

  int add_to_loop(const Visit& visit, const NodePtr& node, LoopRole role, std::optional<int> source) {
    Vertex& vertex = add_vertex(node, *visit.name);
    vertex.role = role;
    vertex.role_in = visit.loop_id;
    if (source) {
      vertex.kernel = role == LoopRole::Stack ? stack_kernel(visit.loop->bounds.turns) : copy_kernel();
      vertex.inputs = {*source};
    }
    return vertex.first_output;
  }

  void open_loop(Visit& visit) {
    visit.loop_id = static_cast<int>(lowered_.graph.loops.size());
    KernelGraph::Loop& loop = lowered_.graph.loops.emplace_back(KernelGraph::Loop{visit.loop->bounds});
    add_to_loop(visit, Access::node(visit.loop->turn), LoopRole::Turn, std::nullopt);
    for (const Tensor& variable : visit.loop->variables) {
      const int initial = input_of(visit, loop.variables.size());
      loop.variables.emplace_back(add_to_loop(visit, Access::node(variable), LoopRole::Variable, initial), 0);
    }
  }

  void close_loop(const Visit& visit) {
    auto& variables = lowered_.graph.loops[visit.loop_id].variables;
    std::vector<int> last_values;
    for (const auto& [shape, dtype] : visit.node->operation->results) {
      const std::size_t result = last_values.size();
      const bool is_variable = result < variables.size();
      const int written = add_to_loop(visit, make_node(visit.node->owner, shape, dtype),
                                      is_variable ? LoopRole::Next : LoopRole::Stack,
                                      input_of(visit, variables.size() + result));
      if (is_variable) variables[result].second = written;
      last_values.push_back(is_variable ? variables[result].first : written);
    }
    for (std::size_t result = 0; result < last_values.size(); ++result)
      add_to_loop(visit, result_of(visit, result), LoopRole::Exit, last_values[result]);
  }

  void add_kernel(const Visit& visit) {
    const Operation& operation = *visit.node->operation;
    const auto first = static_cast<int>(lowered_.nodes.size());
    for (std::size_t result = 0; result < operation.results.size(); ++result) {
      const NodePtr node = result_of(visit, result);
      Vertex& output = add_vertex(node, node == visit.node ? *visit.name : node->name);
      output.kernel = visit.kernel;
      output.inputs.reserve(operation.inputs.size());
      for (const Tensor& input : operation.inputs)
        output.inputs.push_back(lowered_.vertex_of.at(Access::node(input).get()));
      output.first_output = first;
      output.output_count = static_cast<int>(operation.results.size());
      output.view_start = operation.op->view_start(operation.inputs);
    }
  }

  void replace(const NodePtr& node, int id) {
    lowered_.replaced.emplace_back(id, node);
    lowered_.vertex_of.emplace(node.get(), id);
    Vertex& vertex = lowered_.graph.vertices[id];
    vertex.is_shared |= shared_.contains(node.get());
    vertex.was_fused |= node->was_fused;
    if (vertex.name.empty() && !vertex.placeholder) vertex.name = node->name;
  }

  /// So that the indices of a `top_k` are kept when its values are computed.
  void replace_unreached_siblings() {
    for (const auto& [operation, results] : definitions_) {
      for (std::size_t result = 0; result < results.size(); ++result) {
        const NodePtr sibling = operation->siblings[result].lock();
        const auto computed = lowered_.vertex_of.find(Access::node(results[result]).get());
        if (sibling && !has_vertex(*sibling) && computed != lowered_.vertex_of.end())
          replace(sibling, computed->second);
      }
    }
  }

  const Request& request_;
  const std::unordered_set<const Node*>& shared_;
  const DeviceProfile& device_;
  LoweredGraph lowered_;
  std::vector<Visit> stack_;
  /// Of the ops that have several results.
  std::unordered_map<std::shared_ptr<Operation>, graph::Tensors> definitions_;
};

}  // namespace

std::vector<NodePtr> Request::roots() const {
  std::vector<NodePtr> nodes;
  nodes.reserve(wanted.size() + drawings.size());
  for (const Wanted& each : wanted) nodes.push_back(each.node);
  for (const DrawRequest& drawing : drawings) nodes.push_back(Access::node(drawing.rgba));
  return nodes;
}

LoweredGraph lower(const Request& request, const std::unordered_set<const Node*>& shared,
                   const DeviceProfile& device) {
  return Lowerer(request, shared, device).run();
}

}  // namespace tessera::detail
