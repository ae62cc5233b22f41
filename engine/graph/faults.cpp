#include "engine/graph/faults.hpp"

#include <algorithm>
#include <array>

namespace tessera::detail {

NodePtr constant_fault(const std::shared_ptr<Owner>& owner, std::int32_t number) {
  return make_host_node(owner, Array::of<std::int32_t>({}, std::array{number}));
}

NodePtr first_fault(const NodePtr& earlier, const NodePtr& later) {
  if (!earlier || !later || earlier == later) return earlier ? earlier : later;
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
    return select(equal(in.read(0, at), 0), in.read(1, at), in.read(0, at));
  };
  return make_kernel_node(
      std::make_shared<const glsl::Kernel>(glsl::map_kernel("check", {.elementwise = true}, map)),
      {earlier, later}, {{}, DType::Int32});
}

NodePtr fault_behind(const graph::Tensors& tensors) {
  NodePtr fault;
  for (const Tensor& tensor : tensors) {
    const NodePtr& node = Access::node(tensor);
    fault = first_fault(fault, node->fault);
    for (const NodePtr& part : node->parts) fault = first_fault(fault, part->fault);
  }
  return fault;
}

std::int32_t FaultMessages::number_of(const Error& error) {
  const std::pair<ErrorCode, std::string> entry{error.code(), error.what()};
  const auto index = std::ranges::find(errors_, entry) - errors_.begin();
  if (index == std::ssize(errors_)) errors_.push_back(entry);
  return static_cast<std::int32_t>(index) + 1;
}

void FaultMessages::report(std::int32_t number) const {
  if (number == 0) return;
  const auto& [code, message] = errors_.at(number - 1);
  throw Error(code, message);
}

}  // namespace tessera::detail
