#include "engine/faults.hpp"

#include <algorithm>
#include <array>

namespace tessera::detail {

NodePtr constant_fault(const std::shared_ptr<Core>& core, std::int32_t number) {
  return make_host_node(core, Array::of<std::int32_t>({}, std::array{number}));
}

NodePtr first_fault(const NodePtr& earlier, const NodePtr& later) {
  if (!earlier || !later || earlier == later) return earlier ? earlier : later;
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
    return select(equal(in.read(0, at), 0), in.read(1, at), in.read(0, at));
  };
  NodePtr node = make_node(earlier->core, {}, DType::Int32);
  node->operation = std::make_shared<Operation>(glsl::map_kernel("check", {.elementwise = true}, map),
                                                std::vector{earlier, later});
  return node;
}

NodePtr fault_behind(const std::vector<NodePtr>& nodes) {
  NodePtr fault;
  for (const NodePtr& node : nodes) fault = first_fault(fault, node->fault);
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
