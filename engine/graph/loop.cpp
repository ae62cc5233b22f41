#include "engine/graph/loop.hpp"

#include "engine/graph/faults.hpp"
#include "engine/graph/owner.hpp"
#include "tex_util/require.hpp"

namespace tessera::graph {

using detail::Access;
using detail::NodePtr;

Tensor loop_placeholder(const Engine& engine, const TensorType& type) {
  const NodePtr node = detail::make_node(Access::owner(engine).shared_from_this(), type.shape, type.dtype);
  node->placeholder = std::make_unique<detail::Placeholder>(detail::Placeholder::Kind::Loop);
  return Access::tensor(node);
}

Types Loop::infer(const Tensors& inputs) const {
  Types types;
  for (const Tensor& variable : variables) types.push_back({variable.shape(), variable.dtype()});
  for (const Tensor& stacked : std::span(inputs).subspan(2 * variables.size())) {
    Shape shape{bounds.turns};
    for (const std::int64_t size : stacked.shape()) shape.push_back(size);
    static_cast<void>(shape.elements());
    types.push_back({shape, stacked.dtype()});
  }
  return types;
}

Lowered Loop::lower(const Lowering& /*lowering*/) {
  fail(ErrorCode::Unsupported, "only the GPU runs a loop");
}

Tensors add_loop(Loop loop, Tensors initial, Tensors next, const Tensors& stacked) {
  const std::shared_ptr<detail::Owner> owner = Access::node(loop.turn)->owner;
  const std::size_t fault_variable = initial.size();
  NodePtr fault = detail::fault_behind(initial);
  // The faults of the turns add up in one more variable.
  const NodePtr in_turn = first_fault(detail::fault_behind(next), detail::fault_behind(stacked));
  if (in_turn) {
    loop.variables.push_back(loop_placeholder(loop.turn.engine(), {{}, DType::Int32}));
    initial.push_back(Access::tensor(fault ? fault : constant_fault(owner)));
    next.push_back(Access::tensor(first_fault(Access::node(loop.variables.back()), in_turn)));
  }
  Tensors inputs = std::move(initial);
  inputs.insert(inputs.end(), next.begin(), next.end());
  inputs.insert(inputs.end(), stacked.begin(), stacked.end());
  Types types = loop.infer(inputs);
  const std::vector<NodePtr> nodes = make_pending_nodes(owner, std::make_shared<OpOf<Loop>>(std::move(loop)),
                                                        std::move(inputs), std::move(types));
  if (in_turn) fault = nodes[fault_variable];
  Tensors results;
  for (const NodePtr& node : nodes) {
    if (node == fault) continue;
    node->fault = fault;
    results.push_back(Access::tensor(node));
  }
  return results;
}

}  // namespace tessera::graph
