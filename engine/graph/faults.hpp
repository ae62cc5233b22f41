#pragma once

// Failures that only the GPU can notice, such as a kernel that passes its max_steps.
//
// A fault is an int32 tensor of rank 0, which holds 0 or the number of one of its engine's messages. A node
// points to the fault of all the work behind it, and most have none. A fault is computed with its tensor,
// like any other, and only a blocking read looks at it.

#include <string>
#include <utility>
#include <vector>

#include "engine/graph/node.hpp"

namespace tessera::detail {

/// A fault on the host that holds `number`.
NodePtr constant_fault(const std::shared_ptr<Owner>& owner, std::int32_t number = 0);
/// `earlier` unless that holds 0, and else `later`. Either may be null, and then no work is added.
NodePtr first_fault(const NodePtr& earlier, const NodePtr& later);
/// The same over the faults of tensors.
NodePtr fault_behind(const graph::Tensors& tensors);

/// The messages of one engine.
class FaultMessages {
 public:
  /// Equal errors get one number, which is never 0.
  std::int32_t number_of(const Error& error);
  /// Throws the error of a number other than 0.
  void report(std::int32_t number) const;

 private:
  std::vector<std::pair<ErrorCode, std::string>> errors_;
};

}  // namespace tessera::detail
