#include "engine/graph/host_evaluation.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/graph/owner.hpp"
#include "glsl/host.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

void require_on_host(const Node& leaf) {
  if (leaf.host) return;
  fail(ErrorCode::Unsupported, "the values of {} are only known on the GPU",
       leaf.name.empty() ? fmt::format("a {} {} tensor", leaf.dtype, leaf.shape)
                         : fmt::format("'{}'", leaf.name));
}

/// The same values without their textures, of which a lowering would make views.
Tensor host_only(const Node& leaf) {
  const NodePtr node = make_node(leaf.owner, leaf.shape, leaf.dtype);
  node->host = leaf.host;
  return Access::tensor(node);
}

/// The elements of a leaf from `first` on, in another shape.
Tensor copy_of_view(const Node& leaf, const Shape& shape, std::int64_t first) {
  Array values = Array::zeros(shape, leaf.dtype);
  std::copy_n(leaf.host->bytes.begin() + first * static_cast<std::int64_t>(element_bytes(leaf.dtype)),
              values.bytes.size(), values.bytes.begin());
  return Access::tensor(make_host_node(leaf.owner, std::move(values)));
}

}  // namespace

graph::Tensors run_on_host(const std::shared_ptr<Owner>& owner, const glsl::Kernel& kernel,
                           const graph::Signature& signature) {
  std::vector<const Array*> arrays;
  arrays.reserve(signature.inputs.size());
  for (const Tensor& input : signature.inputs) arrays.push_back(Access::node(input)->host.get());
  std::vector<DType> dtypes;
  dtypes.reserve(signature.results.size());
  for (const graph::TensorType& result : signature.results) dtypes.push_back(result.dtype);
  graph::Tensors tensors;
  for (Array& values : glsl::run_on_host(kernel, arrays, signature.shape(), dtypes))
    tensors.push_back(Access::tensor(make_host_node(owner, std::move(values))));
  return tensors;
}

NodePtr evaluate_on_host(const NodePtr& node) {
  if (!node->parts.empty())
    return make_complex_node(evaluate_on_host(node->parts[0]), evaluate_on_host(node->parts[1]));
  if (!node->operation) {
    require_on_host(*node);
    return node;
  }
  const std::vector<Node*> order = pending_order({node}, [](const Node&) { return true; });
  // Refused before any work, since that may be much.
  for (const Node* pending : order) {
    for (const Tensor& input : pending->operation->inputs) {
      if (!Access::node(input)->operation) require_on_host(*Access::node(input));
    }
  }
  std::unordered_map<const Node*, Tensor> computed;
  for (const Node* pending : order) {
    const Operation& operation = *pending->operation;
    graph::Tensors inputs;
    for (const Tensor& input : operation.inputs) {
      const Node& source = *Access::node(input);
      inputs.push_back(source.operation ? computed.at(&source) : host_only(source));
    }
    if (const std::optional<std::int64_t> first = operation.op->view_start(inputs)) {
      computed[pending] = copy_of_view(*Access::node(inputs[0]), pending->shape, *first);
      continue;
    }
    const graph::Signature signature{inputs, operation.results};
    const graph::Lowered lowered = operation.op->lower({signature, node->owner->host_profile()});
    computed[pending] =
        lowered.kernel ? run_on_host(node->owner, *lowered.kernel, signature)[pending->result]
                       : Access::tensor(evaluate_on_host(Access::node(lowered.results[pending->result])));
  }
  return Access::node(computed.at(node.get()));
}

}  // namespace tessera::detail
