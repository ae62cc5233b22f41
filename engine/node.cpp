#include "engine/node.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_set>
#include <utility>

#include "tex_util/elements.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

constexpr std::int64_t largest_uniform_tensor = 4;
/// Host copies up to this size outlive their upload, so that shape arithmetic can still use them.
constexpr std::int64_t largest_kept_host_copy = 4096;

Array complex_part(const Array& pairs, std::size_t part) {
  Array values = Array::zeros(pairs.shape, DType::Float32);
  for (std::size_t byte = 0; byte < values.bytes.size(); byte += sizeof(float)) {
    std::memcpy(&values.bytes[byte], &pairs.bytes[2 * byte + part * sizeof(float)], sizeof(float));
  }
  return values;
}

bool fit_int32(const Array& int64s) {
  for (std::size_t i = 0; i < int64s.bytes.size() / sizeof(std::int64_t); ++i) {
    if (!std::in_range<std::int32_t>(load<std::int64_t>(int64s.bytes, i))) return false;
  }
  return true;
}

}  // namespace

Operation::~Operation() {
  std::vector<NodePtr> orphans = std::move(inputs);
  while (!orphans.empty()) {
    const NodePtr node = std::move(orphans.back());
    orphans.pop_back();
    if (node.use_count() == 1 && node->operation.use_count() == 1) {
      std::ranges::move(node->operation->inputs, std::back_inserter(orphans));
      node->operation->inputs.clear();
    }
  }
}

bool Node::is_uniform() const {
  if (placeholder) return placeholder->kind == Placeholder::Kind::Numbers;
  return host && storages.empty() && shape.elements() <= largest_uniform_tensor;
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

bool Node::share_texture() {
  if (!operation) return !storages.empty();
  const std::optional<std::int64_t> first = operation->kernel.traits.contiguous_from;
  if (!first) return false;
  for (const Storage& source : operation->inputs.front()->storages) {
    if (const auto layout = view_layout(source.layout, shape, *first)) {
      keep({source.texture, *layout});
      return true;
    }
  }
  return false;
}

NodePtr make_node(const std::shared_ptr<Core>& core, const Shape& shape, DType dtype) {
  auto node = std::make_shared<Node>();
  node->core = core;
  node->shape = shape;
  node->dtype = dtype;
  return node;
}

NodePtr make_host_node(const std::shared_ptr<Core>& core, Array values) {
  if (values.dtype == DType::Complex64) {
    return make_complex_node(make_host_node(core, complex_part(values, 0)),
                             make_host_node(core, complex_part(values, 1)));
  }
  NodePtr node = make_node(core, values.shape, values.dtype);
  node->fits_one_word = values.dtype == DType::Int64 && fit_int32(values);
  node->host = std::make_shared<const Array>(std::move(values));
  return node;
}

NodePtr make_complex_node(NodePtr real, NodePtr imaginary) {
  NodePtr node = make_node(real->core, real->shape, DType::Complex64);
  node->parts = {std::move(real), std::move(imaginary)};
  return node;
}

const glsl::Kernel& copy_kernel() {
  static const glsl::Kernel kernel =
      glsl::map_kernel("copy", {.elementwise = true, .cost = 0},
                       [](glsl::Invocation& in, const glsl::Index& at) { return in.read(0, at); });
  return kernel;
}

NodePtr make_copy_node(const NodePtr& source) {
  NodePtr node = make_node(source->core, source->shape, source->dtype);
  node->fits_one_word = source->fits_one_word;
  node->operation = std::make_shared<Operation>(copy_kernel(), std::vector{source});
  return node;
}

std::vector<NodePtr> real_nodes(const NodePtr& node) {
  return node->parts.empty() ? std::vector{node} : node->parts;
}

std::vector<Node*> pending_order(const std::vector<NodePtr>& roots,
                                 const std::function<bool(Node&)>& follows) {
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
        enter(*visit.node->operation->inputs[visit.next_input++]);
      } else {
        order.push_back(visit.node);
        stack.pop_back();
      }
    }
  }
  return order;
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
