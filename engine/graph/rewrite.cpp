#include "engine/graph/rewrite.hpp"

#include "engine/graph/node.hpp"

namespace tessera::graph {
namespace {

/// Keeps planning linear where each link of a long chain is needed, and ends rewrites that undo one another.
constexpr int most_rounds = 8;

}  // namespace

std::pair<const Op*, const Tensors*> producer_of(const Tensor& tensor) {
  const detail::Operation* operation = detail::Access::node(tensor)->operation.get();
  if (operation == nullptr) return {};
  return {operation->op.get(), &operation->inputs};
}

const Tensors* inputs_of(const Tensor& tensor, std::string_view name) {
  const auto [op, inputs] = producer_of(tensor);
  return op != nullptr && op->name() == name && !match<detail::KernelOp>(tensor) ? inputs : nullptr;
}

std::optional<float> known_number(const Tensor& x) {
  if (x.shape().elements() != 1 || x.residence() != Residence::Host) return std::nullopt;
  return x.read<float>().front();
}

bool is_same(const Tensor& a, const Tensor& b) { return detail::Access::node(a) == detail::Access::node(b); }

Tensor rewritten(Tensor tensor) {
  for (int round = 0; round < most_rounds; ++round) {
    const auto [op, inputs] = producer_of(tensor);
    Tensor replacement = op != nullptr ? op->rewrite(*inputs) : Tensor();
    if (!replacement) break;
    tensor = std::move(replacement);
  }
  return tensor;
}

}  // namespace tessera::graph
