#include "engine/graph/graph.hpp"

#include <algorithm>

#include "engine/graph/host_evaluation.hpp"
#include "engine/graph/owner.hpp"
#include "glsl/host.hpp"
#include "tex_util/require.hpp"

namespace tessera::graph {
namespace {

using detail::Access;
using detail::NodePtr;
using OwnerPtr = std::shared_ptr<detail::Owner>;

const OwnerPtr& owner_of(const Tensor& tensor) { return Access::node(tensor)->owner; }

bool suits_host(const detail::Owner& owner, const Tensors& inputs, const Shape& shape) {
  const std::int64_t threshold = owner.options().host_threshold;
  return shape.elements() < threshold && std::ranges::all_of(
                                             inputs,
                                             [&](const Tensor& input) {
                                               const detail::Node& node = *Access::node(input);
                                               return node.host && node.storages.empty() &&
                                                      node.shape.elements() < threshold;
                                             });
}

Tensors add_real_op(const OwnerPtr& owner, const std::shared_ptr<const Op>& op, Tensors inputs,
                    Types results) {
  for (const Tensor& input : inputs) {
    require(owner_of(input) == owner, "{}: its inputs belong to different engines", op->name());
    require(Access::node(input)->parts.empty(), "{}: complex64 is not supported; take real() or imag() first",
            op->name());
  }
  Tensors tensors;
  if (results.front().shape.elements() == 0) {
    for (const auto& [shape, dtype] : results)
      tensors.push_back(Access::tensor(detail::make_host_node(owner, Array::zeros(shape, dtype))));
    return tensors;
  }
  if (suits_host(*owner, inputs, results.front().shape)) {
    Lowered lowered = op->lower({{inputs, results}, owner->host_profile()});
    if (!lowered.kernel) return std::move(lowered.results);
    if (lowered.kernel->traits.runs_on_host)
      return detail::run_on_host(owner, *lowered.kernel, {inputs, results});
  }
  const NodePtr fault = detail::fault_behind(inputs);
  for (NodePtr& node : detail::make_pending_nodes(owner, op, std::move(inputs), std::move(results))) {
    node->fault = fault;
    if (auto storage = node->viewed_storage()) node->keep(std::move(*storage));
    tensors.push_back(Access::tensor(std::move(node)));
  }
  return tensors;
}

void require_countable(std::string_view op, const Shape& shape) {
  try {
    static_cast<void>(shape.elements());
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", op, error.what());
  }
}

}  // namespace

Tensors add_op(const std::shared_ptr<const Op>& op, Tensors inputs, const Engine* engine) {
  const OwnerPtr owner =
      engine != nullptr ? Access::owner(*engine).shared_from_this() : owner_of(inputs.at(0));
  owner->require_open();
  Types results = op->infer(inputs);
  require_countable(op->name(), results.front().shape);
  if (results.front().dtype != DType::Complex64)
    return add_real_op(owner, op, std::move(inputs), std::move(results));

  const auto part = [&](int which) {
    Tensors parts = inputs;
    for (Tensor& input : parts) {
      if (input.dtype() == DType::Complex64) input = Access::tensor(Access::node(input)->parts[which]);
    }
    return add_real_op(owner, op, std::move(parts), {{results.front().shape, DType::Float32}}).front();
  };
  return {pair_complex(part(0), part(1))};
}

Tensor apply(glsl::Kernel kernel, Tensors inputs, const Shape& shape, DType dtype) {
  return apply(std::move(kernel), std::move(inputs), shape, std::vector{dtype}).front();
}

Tensors apply(glsl::Kernel kernel, Tensors inputs, const Shape& shape, const std::vector<DType>& dtypes) {
  detail::KernelOp op{std::make_shared<const glsl::Kernel>(std::move(kernel))};
  for (const DType dtype : dtypes) op.results.push_back({shape, dtype});
  return make_all(std::move(op), std::move(inputs));
}

Tensor scalar(const Engine& engine, const glsl::Value& constant, DType dtype) {
  // Of a complex number, this sets the real part.
  Array array = Array::zeros({}, dtype == DType::Complex64 ? DType::Float32 : dtype);
  glsl::set_element(array, 0, constant);
  array.dtype = dtype;
  array.bytes.resize(element_bytes(dtype));
  return engine.tensor(std::move(array));
}

void add_check(const Tensors& results, const Tensor& failed, const Error& error) {
  const OwnerPtr& owner = owner_of(failed);
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
    return select(in.read(0, at), in.read(1, at), 0);
  };
  // A fault has none of its own, which would keep all earlier ones alive.
  const NodePtr own = detail::make_kernel_node(
      std::make_shared<const glsl::Kernel>(glsl::map_kernel("check", {.elementwise = true}, map)),
      {Access::node(failed), detail::constant_fault(owner, owner->fault_messages().number_of(error))},
      {{}, DType::Int32});
  const NodePtr fault = detail::first_fault(detail::fault_behind(results), own);
  for (const Tensor& result : results) Access::node(result)->fault = fault;
}

Tensor pair_complex(const Tensor& real, const Tensor& imaginary) {
  require(owner_of(real) == owner_of(imaginary), "complex: its inputs belong to different engines");
  return Access::tensor(detail::make_complex_node(Access::node(real), Access::node(imaginary)));
}

Tensor real_part(const Tensor& complex) { return Access::tensor(Access::node(complex)->parts.at(0)); }
Tensor imaginary_part(const Tensor& complex) { return Access::tensor(Access::node(complex)->parts.at(1)); }

Drawing drawing(const Tensor& rgba, const detail::DrawStyle& style) { return Access::drawing({rgba, style}); }

}  // namespace tessera::graph
