#include "engine/graph/node.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "engine/graph/owner.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

/// Host copies up to this size outlive their upload, so that shape arithmetic can still use them.
constexpr std::int64_t largest_kept_host_copy = 4096;

Array complex_part(const Array& pairs, std::size_t part) {
  Array values = Array::zeros(pairs.shape, DType::Float32);
  for (std::size_t byte = 0; byte < values.bytes.size(); byte += sizeof(float)) {
    std::memcpy(&values.bytes[byte], &pairs.bytes[2 * byte + part * sizeof(float)], sizeof(float));
  }
  return values;
}

}  // namespace

Operation::~Operation() {
  graph::Tensors orphans = std::move(inputs);
  while (!orphans.empty()) {
    const NodePtr node = Access::take_node(orphans.back());
    orphans.pop_back();
    if (node.use_count() == 1 && node->operation.use_count() == 1) {
      std::ranges::move(node->operation->inputs, std::back_inserter(orphans));
      node->operation->inputs.clear();
    }
  }
}

std::shared_ptr<Texture> Node::texture_in(const TextureLayout& layout) const {
  const auto found = std::ranges::find(storages, layout, &Storage::layout);
  return found == storages.end() ? nullptr : found->texture;
}

void Node::keep(Storage storage) {
  const bool is_rounded = dtype == DType::Float32 && storage.layout.encoding == Encoding::Float16;
  if (!is_rounded && shape.elements() > largest_kept_host_copy) host.reset();
  storages.push_back(std::move(storage));
  operation.reset();
}

std::optional<Storage> Node::viewed_storage() const {
  const auto first = operation ? operation->op->view_start(operation->inputs) : std::nullopt;
  if (!first) return std::nullopt;
  for (const Storage& source : Access::node(operation->inputs.front())->storages) {
    if (const auto layout = view_layout(source.layout, shape, *first))
      return Storage{source.texture, *layout};
  }
  return std::nullopt;
}

NodePtr make_node(const std::shared_ptr<Owner>& owner, const Shape& shape, DType dtype) {
  auto node = std::make_shared<Node>();
  node->owner = owner;
  node->shape = shape;
  node->dtype = dtype;
  node->numerics = owner->numerics();
  return node;
}

NodePtr make_host_node(const std::shared_ptr<Owner>& owner, Array values) {
  if (values.dtype == DType::Complex64) {
    return make_complex_node(make_host_node(owner, complex_part(values, 0)),
                             make_host_node(owner, complex_part(values, 1)));
  }
  NodePtr node = make_node(owner, values.shape, values.dtype);
  node->host = std::make_shared<const Array>(std::move(values));
  return node;
}

std::vector<NodePtr> make_pending_nodes(const std::shared_ptr<Owner>& owner,
                                        std::shared_ptr<const graph::Op> op, graph::Tensors inputs,
                                        graph::Types results) {
  const auto operation = std::make_shared<Operation>(std::move(op), std::move(inputs), std::move(results));
  std::vector<NodePtr> nodes;
  for (const auto& [shape, dtype] : operation->results) {
    const NodePtr& node = nodes.emplace_back(make_node(owner, shape, dtype));
    node->operation = operation;
    node->result = static_cast<int>(nodes.size()) - 1;
  }
  if (nodes.size() > 1) operation->siblings.assign(nodes.begin(), nodes.end());
  return nodes;
}

NodePtr make_kernel_node(std::shared_ptr<const glsl::Kernel> kernel, const std::vector<NodePtr>& inputs,
                         const graph::TensorType& result) {
  graph::Tensors tensors(inputs.size());
  std::ranges::transform(inputs, tensors.begin(), Access::tensor);
  auto op = std::make_shared<const graph::OpOf<KernelOp>>(KernelOp{std::move(kernel), {result}});
  return make_pending_nodes(inputs.front()->owner, std::move(op), std::move(tensors), {result}).front();
}

NodePtr make_complex_node(NodePtr real, NodePtr imaginary) {
  NodePtr node = make_node(real->owner, real->shape, DType::Complex64);
  node->parts = {std::move(real), std::move(imaginary)};
  return node;
}

const std::shared_ptr<const glsl::Kernel>& copy_kernel() {
  static const auto kernel = std::make_shared<const glsl::Kernel>(
      glsl::map_kernel("copy", {.elementwise = true, .cost = 0},
                       [](glsl::Invocation& in, const glsl::Index& at) { return in.read(0, at); }));
  return kernel;
}

NodePtr make_copy_node(const NodePtr& source) {
  return make_kernel_node(copy_kernel(), {source}, {source->shape, source->dtype});
}

std::vector<NodePtr> real_nodes(const NodePtr& node) {
  return node->parts.empty() ? std::vector{node} : node->parts;
}

std::vector<Node*> pending_order(const std::vector<NodePtr>& roots,
                                 const std::function<bool(const Node&)>& follows) {
  struct Visit {
    Node* node;
    std::size_t next_input = 0;
  };
  std::vector<Node*> order;
  std::vector<Visit> stack;
  std::unordered_set<const Node*> seen;
  const auto enter = [&](Node& node) {
    if (node.operation && follows(node) && seen.insert(&node).second) stack.push_back({&node});
  };
  for (const NodePtr& root : roots) {
    enter(*root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      if (visit.next_input < visit.node->operation->inputs.size()) {
        enter(*Access::node(visit.node->operation->inputs[visit.next_input++]));
      } else {
        order.push_back(visit.node);
        stack.pop_back();
      }
    }
  }
  return order;
}

std::unordered_set<const Node*> shared_nodes(const std::vector<NodePtr>& roots) {
  std::unordered_map<const Node*, long> references;  // From the operations that have been visited.
  std::unordered_set<const Operation*> visited_with_siblings;
  std::vector<const Node*> stack;
  const auto reach = [&](const Node* node, int count) {
    if (node == nullptr || !node->operation) return;
    const auto [entry, is_new] = references.try_emplace(node, 0);
    entry->second += count;
    if (is_new) stack.push_back(node);
  };
  for (const NodePtr& root : roots) reach(root.get(), 0);
  while (!stack.empty()) {
    const Operation& operation = *stack.back()->operation;
    stack.pop_back();
    if (!operation.siblings.empty() && !visited_with_siblings.insert(&operation).second) continue;
    for (const std::weak_ptr<Node>& sibling : operation.siblings) reach(sibling.lock().get(), 0);
    for (const Tensor& input : operation.inputs) reach(Access::node(input).get(), 1);
  }
  std::unordered_set<const Node*> shared;
  for (const auto& [node, count] : references) {
    if (node->weak_from_this().use_count() > count) shared.insert(node);
  }
  return shared;
}

const NodePtr& Access::node(const Tensor& tensor) {
  require(tensor.node_ != nullptr, "this Tensor is null: it was default-constructed or moved from");
  return tensor.node_;
}

Tensor Access::tensor(NodePtr node) {
  Tensor tensor;
  tensor.node_ = std::move(node);
  return tensor;
}

Core& Access::core(const Engine& engine) {
  require(engine.core_ != nullptr, "this Engine was moved from");
  return *engine.core_;
}

CompiledPlan& Access::compiled(const Plan& plan) {
  require(plan.plan_ != nullptr, "this Plan is null: it was default-constructed or moved from");
  return *plan.plan_;
}

Plan Access::plan(std::shared_ptr<CompiledPlan> compiled) {
  Plan plan;
  plan.plan_ = std::move(compiled);
  return plan;
}

ReadbackState& Access::state(const Readback& readback) {
  require(readback.state_ != nullptr, "this Readback is null: it was default-constructed or moved from");
  return *readback.state_;
}

Readback Access::readback(std::shared_ptr<ReadbackState> state) {
  Readback readback;
  readback.state_ = std::move(state);
  return readback;
}

}  // namespace tessera::detail

namespace tessera::unstable {

NumericsScope::NumericsScope(std::shared_ptr<detail::Owner> owner, const Numerics& numerics)
    : owner_(std::move(owner)), before_(std::exchange(owner_->numerics(), numerics)) {}

NumericsScope::~NumericsScope() { owner_->numerics() = before_; }

}  // namespace tessera::unstable
